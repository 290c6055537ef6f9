import doctest

import pytest

import amended

PUBLIC = ["ConceptSpace", "LanguageModel", "Mention", "Tagger", "load", "load_language_model"]


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_shows_an_example_that_holds_with_the_real_models(name):
    names = {"amended": amended, name: getattr(amended, name)}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
