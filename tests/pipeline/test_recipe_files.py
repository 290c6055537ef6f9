import pytest

from amended.errors import InputError
from amended.pipeline.recipe_files import BUNDLED, load_recipe, to_yaml, variants_of


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("name", sorted(path.stem for path in BUNDLED.glob("*.yaml")))
def test_a_bundled_recipe_loads_and_its_resolved_form_means_the_same(name, write):
    recipe = load_recipe(name)
    again = load_recipe(write(to_yaml(recipe)))
    assert recipe.name == name
    assert again.model_dump() == recipe.model_dump()


def test_extends_and_set_change_single_keys(write):
    write("extends: quickstart\nmine: {seed: 7}\nsenses: null\n", "base.yaml")
    path = write("extends: base.yaml\ninputs: {corpus: s3://acme/manuals/}\n")
    recipe = load_recipe(path, {"train.learning_rate": "2e-6", "mine.per_concept": "9"})
    assert (recipe.name, recipe.mine.seed, recipe.mine.per_concept) == ("mine", 7, 9)
    assert (recipe.train.learning_rate, recipe.senses) == (2e-6, None)
    assert recipe.inputs.corpus == ["s3://acme/manuals/"]
    assert recipe.inputs.concepts == "example-concepts"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_is_the_same(write, encoding):
    path = write("extends: quickstart\r\nmine:\r\n  seed: 3\r\n", encoding=encoding)
    assert load_recipe(path).mine.seed == 3


def test_a_variant_changes_only_its_own_keys(write):
    recipe = load_recipe(write("extends: quickstart\nvariants: {wide: {concepts: {k: 50}}}"))
    wide = variants_of(recipe)["wide"]
    assert (wide.name, wide.concepts.k, wide.train) == ("mine-wide", 50, recipe.train)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epocs: 3}", r"Unknown key train\.epocs\. Did you mean epochs\?"),
        ("embeds: {}", r"Did you mean embed\?"),
        ("mine: {per_concept: many}", r"mine\.per_concept: .* not 'many'"),
        ("variants: {a: {concepts: {kk: 1}}}", r"variant a: Unknown key concepts\.kk"),
        ("variants: {../a: {}}", r"variants"),
        ("variants: {a: {resources: {workers: 1}}}", "cannot change resources"),
        ("embed: null", "concepts needs an embed section"),
        ("mine:", r"line 2: mine is empty"),
        ("mine: {}\nmine: {seed: 1}", "line 3: mine is given twice"),
        ("mine:\n\tseed: 1", "line 3"),
        ("version: 2", "needs a newer amended"),
        ("model: builtin:small", "not both"),
    ],
)
def test_a_mistake_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        load_recipe(write(f"extends: quickstart\n{text}\n"))


def test_a_recipe_that_extends_itself_or_nothing_is_refused(write):
    with pytest.raises(InputError, match="extends itself"):
        load_recipe(write("extends: mine.yaml"))
    with pytest.raises(InputError, match=r"neither a file nor a bundled recipe \(.*quickstart"):
        load_recipe(write("extends: quikstart"))
