from stylo_spark.corpus import Source
from stylo_spark.stages.ingest.inputs import MOST_SAMPLES, Inputs
from tests.corpora import write


def test_the_sample_of_a_large_corpus_has_a_file_from_each_input(tmp_path):
    names = [
        "letter.txt",
        *(f"corpus/{author}/{work}/1.txt" for author in range(300) for work in range(2)),
        "asked/a.txt",
    ]
    write(tmp_path, dict.fromkeys(names, "Words."))
    sample = Inputs(
        "", None, [Source(str(tmp_path / name), name, 0, "") for name in names], []
    ).local_sample()
    assert len(sample) <= MOST_SAMPLES
    assert {(str(tmp_path / name), 6) for name in ("letter.txt", "asked/a.txt")} < set(sample)
