import pickle
import subprocess
import sys

import pytest

from amended import Tagger

GLOSSARY = {"bank": ["a tool for money", "by the water"]}
PROGRAM = """
import multiprocessing, sys
import spacy
import amended.spacy_component

if __name__ == "__main__":
    nlp = spacy.blank("en")
    nlp.add_pipe("amended", config={"glossary": "example-glossary", "model": sys.argv[1]})
    texts = ["The red bank.", "No word.", "A bat and a seal."] * 2

    def tags(processes):
        docs = nlp.pipe(texts, n_process=processes, batch_size=3)
        return [[(s.text, s._.sense["concept"]) for s in doc.spans["senses"]] for doc in docs]

    alone = tags(1)
    for method in ("spawn", "fork"):
        multiprocessing.set_start_method(method, force=True)
        assert tags(2) == alone and any(alone)
"""


def test_a_tagger_is_pickled_with_what_it_has_learnt(tiny_space):
    tagger, text = Tagger(GLOSSARY, tiny_space), "The red bank. Two green banks."
    tagger.add_example(tagger.glossary.senses[1].sense_id, "The red bank.")
    tags = tagger.tag(text)
    again = pickle.loads(pickle.dumps(tagger)).tag(text)
    assert [tag.sense_id for tag in again] == [tag.sense_id for tag in tags]
    assert [tag.probability for tag in again] == pytest.approx([tag.probability for tag in tags])


@pytest.mark.slow
def test_spacy_tags_in_several_processes(tiny_space, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    subprocess.run([sys.executable, tmp_path / "program.py", tiny_space], check=True, timeout=300)
