"""Downloads, from a server on the loopback address that has the public sites' layout."""

import gzip
import io
import json
import tarfile
import time
import zipfile
from email.utils import formatdate
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fairfold.core.registry import TASKS, load_task
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.ingest.sources import Source
from fairfold.ingest.stages import Reader, StoredLabels
from fairfold.protocol import splits
from fairfold.protocol.split_stage import make_splits
from fairfold.readers.files import download
from fairfold.store.entries import Store
from fairfold.study.catalogue import catalogue
from fairfold.study.load import study_from
from samples import rings_and_trees, tu_files, write_zip
from sites import serving

ARCHIVE = "/graphkerneldatasets/NCI1.zip"
SPLITS = (
    "/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460"
    "/data_splits/CHEMICAL/NCI1_splits.json"
)
STORE = Store(Path("store"))


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        moved = {
            name: public.model_copy(update={"url": server.url + urlsplit(public.url).path})
            for name, public in catalogue().sites.items()
        }
        server.catalogue = catalogue().model_copy(update={"sites": moved})
        yield server


@pytest.fixture
def archive():
    return write_zip("good.zip", tu_files(*rings_and_trees()), "NCI1/NCI1").read_bytes()


def read(site, graphs=40):
    return Reader(STORE, TASKS["graphs"], {}, {"graphs": graphs}).read(
        site.catalogue.source("NCI1")
    )


def test_data_and_splits_come_from_the_public_layout_once(site, archive):
    folds = splits.generate(Labels.of([[name] for name in rings_and_trees()[1]]), 10, 0.1, 0)
    site.answers = {ARCHIVE: [archive], SPLITS: [json.dumps([f.to_json() for f in folds]).encode()]}
    for _ in range(2):
        labels = StoredLabels(STORE, read(site).labels)
        fetched = make_splits(labels, site.catalogue.splits("NCI1", None))
        assert [fold.to_json() for fold in fetched] == [fold.to_json() for fold in folds]
    assert site.requests == [ARCHIVE, SPLITS]


def test_a_fault_in_the_users_options_is_not_blamed_on_the_download(site, archive, monkeypatch):
    site.answers = {"/m/tu/NCI1.zip": [archive]}
    monkeypatch.setenv("FAIRFOLD_MIRROR", f"{site.url}/m/")
    data = (
        study_from({"datasets": {"NCI1": {"salts": "strip"}}, "models": ["wl"]})
        .cells[0]
        .variant.data
    )
    for _ in range(2):
        with pytest.raises(FairfoldError, match="`salts` is for") as error:
            Reader(STORE, data.task, data.options, {}).read(data.source)
        assert "FAIRFOLD_MIRROR" not in str(error.value)
    assert len(site.requests) == 1


def test_a_mirror_replaces_the_site(site, archive, monkeypatch):
    site.answers = {"/m/tu/NCI1.zip": [archive]}
    monkeypatch.setenv("FAIRFOLD_MIRROR", f"{site.url}/m/")
    read(site)
    assert site.requests == ["/m/tu/NCI1.zip"]


def test_a_changed_file_in_a_mirror_folder_is_read_again(site, monkeypatch):
    monkeypatch.setenv("FAIRFOLD_MIRROR", "m")
    Path("m/tu").mkdir(parents=True)
    digests = set()
    for seed in (0, 1):
        write_zip("m/tu/NCI1.zip", tu_files(*rings_and_trees(seed=seed)))
        digests.add(read(site).structure["digest"])
    assert (len(digests), site.requests) == (2, [])


def test_passing_faults_are_retried(site, archive):
    site.answers = {ARCHIVE: [503, (archive[:100], len(archive)), archive]}
    assert read(site).facts["graphs"] == 40
    assert len(site.requests) == 3


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(404, "answered 404"), (b"<html>We have moved</html>", "web page"), (None, "40, not 4110")],
)
def test_a_lasting_fault_names_the_url_and_the_mirror_and_stores_nothing(
    site, archive, answer, cause
):
    site.answers = {ARCHIVE: [answer or archive]}
    with pytest.raises(FairfoldError) as caught:
        read(site, graphs=4110)
    for part in (site.url + ARCHIVE, cause, "FAIRFOLD_MIRROR", "tu/NCI1.zip"):
        assert part in str(caught.value)
    assert len(site.requests) == 3
    assert not [path for path in STORE.root.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "name",
    # Cora-ER-transitive has the files of Cora-ER.
    [n for n, k in catalogue().datasets.items() if k.task != "graphs" and "transitive" not in n],
)
def test_networks_corpora_and_databases_come_from_the_public_layout(site, mirror, name):
    known, source = catalogue().datasets[name], site.catalogue.source(name)
    url, packed = urlsplit(source.location).path, mirror / source.mirror_path
    paths = {}
    if packed.suffix != ".npz":
        with tarfile.open(packed) as archive:
            paths = {f.name: archive.extractfile(f).read() for f in archive if f.isfile()}
    files = {Path(path).name: content for path, content in paths.items()}
    below_root = {path.partition("/")[2]: content for path, content in paths.items()}
    if known.parts:
        site.answers = {
            f"{url}/{part}": [below_root.get(part) or files[Path(part).name]]
            for part in known.parts
        }
    elif url.endswith(".zip"):
        with zipfile.ZipFile("upstream.zip", "w") as archive:
            for file, content in files.items():
                archive.writestr(f"folder/{file}", content)
        site.answers = {url: [Path("upstream.zip").read_bytes()]}
    else:
        site.answers = {url: [files.get(Path(url).name) or packed.read_bytes()]}
    options = load_task(TASKS[known.task]).attach(known.options, Path())
    options |= {"sample": 20} if known.task == "names" else {}
    options |= {"words": 5} if "pages" in known.counts else {}
    reader = Reader(STORE, TASKS[known.task], options, known.counts)
    fetched, mirrored = (reader.read(origin) for origin in (source, Source.local(packed)))
    assert site.requests == list(site.answers)
    assert fetched.structure["digest"] == mirrored.structure["digest"]


ACE = "/molML/MoleculeACE/7e6de0bd2968c56589c580f2a397f01c531ede26/MoleculeACE/Data/benchmark_data"


@pytest.mark.parametrize(
    ("name", "address", "label"),
    [
        ("ESOL", "/datasets/delaney-processed.csv", "measured log solubility in mols per litre"),
        ("FreeSolv", "/datasets/SAMPL.csv", "expt"),
        ("BACE", "/datasets/bace.csv", "Class"),
        ("SIDER", "/datasets/sider.csv.gz", None),
        ("ogbg-molbace", "/ogb/data/graphproppred/csv_mol_download/bace.zip", "Class"),
        ("CHEMBL2835_Ki", f"{ACE}/CHEMBL2835_Ki.csv", "y"),
        pytest.param("Lipophilicity", "/datasets/Lipophilicity.csv", "exp", marks=pytest.mark.slow),
        pytest.param("Tox21", "/datasets/tox21.csv.gz", None, marks=pytest.mark.slow),
        pytest.param("HIV", "/datasets/HIV.csv", "HIV_active", marks=pytest.mark.slow),
    ],
)
def test_molecules_come_from_the_public_layout(site, mirror, name, address, label):
    known, source = catalogue().datasets[name], site.catalogue.source(name)
    content = (mirror / source.mirror_path).read_bytes()
    content = gzip.decompress(content) if address.endswith(".csv") else content
    if name == "BACE":  # The site's file has another heading than the mirror's.
        content = content.replace(b"smiles,", b"mol,", 1)
    elif address.endswith(".zip"):
        with zipfile.ZipFile(packed := io.BytesIO(content), "a") as archive:
            archive.writestr("bace/RELEASE_v1.txt", "A release")
            archive.writestr("bace/mapping/README.md", "A description")
        content = packed.getvalue()
    site.answers = {address: [content]}
    facts = Reader(STORE, TASKS["graphs"], known.options, known.counts).read(source).facts
    assert (facts.get("label_column"), site.requests) == (label, [address])


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("BACE", {"label": "pIC50", "task_type": "regression"}, {"label_counts": {"pIC50": 1513}}),
        ("FreeSolv", {"threshold": -3}, {"classes": 2}),
        ("SIDER", {"label": "Product issues"}, {"class_counts": {"0": 1405, "1": 22}}),
        ("CHEMBL2835_Ki", {"where": {"split": "train"}}, {"graphs": 489}),
    ],
)
def test_a_study_overrides_the_options_of_a_known_set(mirror, monkeypatch, name, keys, expected):
    monkeypatch.setenv("FAIRFOLD_MIRROR", str(mirror))
    data = study_from({"datasets": {name: keys}, "models": ["profile"]}).cells[0].variant.data
    facts = Reader(STORE, data.task, data.options, data.published).read(data.source).facts
    assert expected.items() <= facts.items()


def test_a_missing_part_is_named(site):
    with pytest.raises(FairfoldError, match=r"all\.localmodel: the site answered 404.*slif\.tar"):
        Reader(STORE, TASKS["nodes"], {}, {}).read(site.catalogue.source("SLIF"))


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(download.time, "sleep", (seconds := []).append)
    return seconds


def test_a_site_says_how_long_to_wait(site, archive, waits):
    date = formatdate(time.time() + 500, usegmt=True)
    site.answers = {ARCHIVE: [{"Retry-After": "120"}, {"Retry-After": date}, archive]}
    assert read(site).facts["graphs"] == 40
    assert waits == [120, pytest.approx(500, abs=60)]


@pytest.mark.parametrize("header", ["soon", "-5", "nan", "Thu, 01 Jan 1998 00:00:00 GMT"])
def test_a_wait_that_makes_no_sense_is_ignored(site, archive, waits, header):
    site.answers = {ARCHIVE: [{"Retry-After": header}, archive]}
    assert (read(site).facts["graphs"], waits) == (40, [0])


def test_a_site_that_asks_for_hours_is_not_waited_for_or_asked_again(site, waits):
    site.answers = {ARCHIVE: [{"Retry-After": "7200"}]}
    with pytest.raises(FairfoldError, match="try again in 120 minutes"):
        read(site)
    assert (site.requests, waits) == ([ARCHIVE], [])


def test_each_part_has_its_own_attempts_and_arrives_once(site):
    site.answers = {"/a": [b"1"], "/b": [503, 503, b"2"], "/c": [b"<html>Busy", (b"", 9), b"3"]}
    download.fetch(site.url, Path("all.zip"), lambda _: None, ["a", "b", "c"])
    assert "".join(site.requests) == "/a/b/b/b/c/c/c"
    with zipfile.ZipFile("all.zip") as archive:
        assert [archive.read(part) for part in "abc"] == [b"1", b"2", b"3"]


def test_webkb_pages_come_from_their_makers_archive(site):
    """It is a GNU tar of `webkb/CLASS/SITE/URL`, with a fifth site `misc` that we leave out."""
    pages = {
        "student/cornell/http:^^cs.cornell.edu^ann^": '<a href="/cs1">my course</a>',
        "course/cornell/http:^^cs.cornell.edu^cs1^": "a course",
        f"faculty/texas/http:^^cs.utexas.edu^{'long^' * 30}": "my page",
        "course/misc/http:^^elsewhere.edu^syllabus.db": "left out",
    }
    with tarfile.open("webkb.gz", "w:gz", format=tarfile.GNU_FORMAT) as archive:
        for name, text in pages.items():
            content, info = (
                f"MIME-Version: 1.0\n\n{text}".encode(),
                tarfile.TarInfo(f"webkb/{name}"),
            )
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    address = "/afs/cs.cmu.edu/project/theo-20/www/data/webkb-data.gtar.gz"
    site.answers = {address: [Path("webkb.gz").read_bytes()]}
    assert catalogue().source("WebKB-pages").location == f"https://www.cs.cmu.edu{address}"
    options = load_task(TASKS["logic"]).attach(catalogue().datasets["WebKB-pages"].options, Path())
    facts = (
        Reader(STORE, TASKS["logic"], options, {}).read(site.catalogue.source("WebKB-pages")).facts
    )
    assert (facts["groups"], facts["pages"]) == (2, 3)
