"""Speed on the books, beside plain Python and bitig in the same run, and of `attribute` on posts.

python benchmarks/speed.py DATA [counting books bitig newcomers]
"""

import collections
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from timeit import timeit

import nltk
from harness import QUICK, ROOT, figure, finish, read_rows, write_rows
from measure import BIN, Measured, measure, start_up, stylo

import stylo_spark
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon, english_function_words, tag_table

KLD = [word for name in ("words", "tags", "pairs", "mixed") for word in ("--method", f"kld-{name}")]
# Its default method, with each book compared against the others' author models.
BITIG = """
import sys
from pathlib import Path
from bitig.corpus import Corpus, Document
from bitig.features import MFWExtractor
from bitig.methods.delta import BurrowsDelta
import numpy as np

files = sorted(Path(sys.argv[1]).glob("*/*.txt"))
corpus = Corpus([Document(id=str(file), text=file.read_text(encoding="utf-8")) for file in files])
features = MFWExtractor(n=1000, scale="zscore", lowercase=True).fit_transform(corpus)
BurrowsDelta().fit(features, np.array([file.parent.name for file in files])).predict(features)
"""


def counting(data: Path, work: Path) -> None:
    plain = [file.read_text(encoding="utf-8") for file in sorted(data.glob("gutenberg/texts/*/*.txt"))]
    fancy = [
        text.replace("'", "’").replace('"', "”").replace("--", "—").replace("ee", "ée") for text in plain
    ]
    tagger = nltk.UnigramTagger(model=dict(tag_table()), backoff=nltk.DefaultTagger("zz"))
    function_words, lexicon = set(english_function_words()), Lexicon(english_function_words())

    def with_nltk(text: str) -> list[collections.Counter]:
        words = [token for token in nltk.NLTKWordTokenizer().tokenize(text.lower()) if token[0].isalpha()]
        tags = [tag for _, tag in tagger.tag(words)]
        return list(
            map(collections.Counter, (filter(function_words.__contains__, words), tags, pairwise(tags)))
        )

    Counter(lexicon).count(["Compiles the kernels."])
    for name, texts in (("as transcribed", plain), ("with curly quotes and accents", fancy)):
        # In turns, so that a busy machine slows both alike. NLTK gets a tenth of the books.
        counter, seconds, sizes = Counter(lexicon), [0.0, 0.0], [0, 0]
        for number, text in enumerate(texts):
            for side in range(1 + (number % 10 == 0)):
                started = time.process_time()
                _ = with_nltk(text) if side else counter.count([text])
                seconds[side] += time.process_time() - started
                sizes[side] += len(text.encode())
        ours, theirs = (size / 1e6 / spent for size, spent in zip(sizes, seconds, strict=True))
        figure(f"{name}: MB/s on one core", ours)
        figure(f"{name}: NLTK's tokenizer and tagger, MB/s", theirs)
        figure(f"{name}: times as fast", ours / theirs, 40)


def _submit(data: Path, out: Path, *options: str) -> Measured:
    start_up()
    found = measure(
        BIN / "spark-submit", ROOT / "jobs/run.py", data / "gutenberg/texts", "--out", out, *options
    )
    found.show()
    return found


def books(data: Path, work: Path) -> None:
    started = time.perf_counter()
    for file in data.glob("gutenberg/texts/*/*.txt"):
        collections.Counter(
            re.findall(r"[^\W\d_]+(?:['’][^\W\d_]+)*", file.read_text(encoding="utf-8").lower())
        )
    figure("one thread counting words with re and Counter, s", plain := time.perf_counter() - started)
    kld, default = _submit(data, work / "kld", *KLD), _submit(data, work / "default")
    figure("the four kld methods, as a multiple of that", kld.seconds / plain, ceiling=1)
    figure("the four kld methods, GB in all processes", kld.memory["all"], ceiling=4)
    figure("every method, as a multiple of that", default.seconds / plain, ceiling=1.5)
    figure("every method, GB in all processes", default.memory["all"])
    novel = data / "gilded_age/book.txt"
    figure(
        "attribute, for a novel, s", stylo("attribute", novel, "--from", work / "default").seconds, ceiling=3
    )


def bitig(data: Path, work: Path) -> None:
    """In an environment of its own, which is kept beside the data."""
    python = data / "bitig-environment/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "bitig==0.3.*"], check=True)
    theirs = measure(python, "-c", BITIG, data / "gutenberg/texts")
    figure("bitig, one method, s", theirs.seconds)
    figure("bitig, GB", theirs.memory["all"])
    figure("ours, every method, s", _submit(data, work / "out").seconds, ceiling=round(theirs.seconds, 1))


def newcomers(data: Path, work: Path) -> None:
    stylo_spark.run(data / "modern/blogs200.jsonl", out := work / "out", **QUICK)
    posts = [row["text"] for row in read_rows(data / "modern/blogs2000.jsonl") if not row["author"]][:1000]
    files = [work / f"{n}.txt" for n in range(len(posts))]
    for file, post in zip(files, posts, strict=True):
        file.write_text(post, encoding="utf-8")
    rows = write_rows(work / "posts.jsonl", ({"id": n, "text": post} for n, post in enumerate(posts)))
    start = min(stylo("attribute", files[0], "--from", out).seconds for _ in range(2))
    figure("attribute, one post, s", start)
    for name, given in (("rows", [rows]), ("files", files)):
        figure(f"1,000 {name}, ms each", stylo("attribute", *given, "--from", out).seconds - start, ceiling=3)
    (models := stylo_spark.Attributor(str(out))).attribute(posts[0])
    for name, judge, ceiling in (
        ("together", partial(models.attribute_all, posts), 3),
        ("one by one", lambda: list(map(models.attribute, posts)), None),
    ):
        figure(f"1,000 texts from Python, {name}, ms each", timeit(judge, number=1), ceiling=ceiling)


PARTS = {part.__name__: part for part in (counting, books, bitig, newcomers)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(sys.argv[1]), Path(folder))
    finish()
