"""An account of what a run did: a paragraph for a paper, a checklist, and its provenance."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairfold.bundle import Json
from fairfold.code_digest.digests import library_versions
from fairfold.report.analysis.results import DatasetResults, Result, StudyResults
from fairfold.report.analysis.sentences import joined, span
from fairfold.report.render import Table
from fairfold.search.tpe import OPENING
from fairfold.store.entries import Store
from fairfold.store.keys import digest
from fairfold.version import VERSION, release_name

_SPLITS = {
    "published": "the published splits of Errica et al. (2020)",
    "file": "fixed splits from a file",
    "scaffold": "splits by Bemis-Murcko scaffold",
    "grouped": "splits that keep groups whole",
    "stratified": "stratified splits",
    "random": "random splits",
}


_SEARCHES = {
    None: "grid search",
    "random": "random search",
    "tpe": f"Optuna's TPE sampler after {OPENING} random configurations",
}


class Criterion(NamedTuple):
    """One row of the reproducibility checklist."""

    name: str
    is_met: bool
    detail: str


def paragraph(study_results: StudyResults, protocol: Json) -> str:
    """Describe how the finished cells were run, as a methods paragraph for a paper."""
    results = [result for result in study_results.results if result.folds]
    if not results:
        return "No cell of this study is finished."
    datasets = [d for d in study_results.datasets if any(result.folds for result in d.results)]

    folds = outer_folds(results, protocol)
    outer = "1 outer fold" if folds == "1" else f"{folds} outer folds"
    if protocol["repeats"] > 1:
        outer += f", drawn {protocol['repeats']} times"
    splits = joined(_distinct(_SPLITS[_kind_of_splits(dataset)] for dataset in datasets))
    metrics = joined(_distinct(result.metric_name for result in results))
    inner = "an inner holdout"
    if protocol["inner_folds"]:
        inner = f"{protocol['inner_folds']} inner folds"
    search = _SEARCHES[protocol["search"] and protocol["search"]["sampler"]]
    budgets = [
        f"{span(result.points for result in results if result.model == model)} for {model}"
        for model in _distinct(result.model for result in results)
    ]
    runs = "once" if protocol["final_runs"] == 1 else f"{protocol['final_runs']} times"
    oracles = ", except for models marked as oracles" if any(r.is_oracle for r in results) else ""

    sentences = [
        f"We compared the models on {joined(_distinct(result.dataset for result in results))} by "
        f"nested cross-validation with fairfold {VERSION}.",
        f"All models were given the same data and {outer} ({splits}).",
        *_own_inputs(results),
        f"On each fold, hyper-parameters were selected by {metrics} on {inner}, with {search} "
        f"(configurations: {', '.join(budgets)}).",
    ]
    if pruned := study_results.pruned_models:
        rungs = _distinct(
            f"{r.model}: {joined([*map(str, r.identity['rungs'])])}" for r in results if r.is_pruned
        )
        sentences.append(
            f"The search was pruned by successive halving for {joined(pruned)}: only the best "
            f"third of the configurations went on after certain epochs ({'; '.join(rungs)})."
        )
    if protocol["class_weights"]:
        sentences.append("Classes were weighted in training.")
    sentences.append(
        f"The selected configuration was trained again {runs} and then scored on the test fold, "
        f"whose labels no training step could read{oracles}."
    )
    if redrawn := with_redrawn_validation(results):
        sentences.append(
            f"On {joined(redrawn)}, the final runs did not use the validation part of the split "
            f"file: each held out a new {100 * protocol['validation']:g}% of its training and "
            "validation items."
        )
    if any(r.status == "ok" and r.deviation is not None for r in results):
        sentences.append(f"We report the mean and {study_results.spread}.")
    if any(dataset.comparisons for dataset in datasets):
        sentences.append(
            "We compare models by paired t-tests over the folds, with the correction of Nadeau and "
            "Bengio (2003) and Holm's adjustment within each data set, at the 5% level."
        )
    return " ".join(sentences)


def with_redrawn_validation(results: Iterable[Result]) -> list[str]:
    """Return the data sets on which final runs do not validate on the split file's own part."""
    return _distinct(r.dataset for r in results if r.identity.get("redraws_validation"))


def _own_inputs(results: Sequence[Result]) -> Iterator[str]:
    """Yield a sentence for each model that has transforms or descriptors of its own."""
    datasets: dict[tuple[str, str], list[str]] = {}
    for result in results:
        for kind, names in result.identity.get("own_inputs", {}).items():
            used = f"its own {kind} ({', '.join(names)})"
            datasets.setdefault((result.model, used), []).append(result.dataset)
    for (model, used), names in datasets.items():
        is_everywhere = len(names) == sum(result.model == model for result in results)
        where = "" if is_everywhere else f" on {joined(_distinct(names))}"
        yield f"The features differed for {model}, which used {used}{where}."


def outer_folds(finished: Iterable[Result], protocol: Json) -> str:
    """Give the number of outer folds in one repeat, as a range if the cells differ in it."""
    return span(len(result.folds) // protocol["repeats"] or 1 for result in finished)


def checklist(study_results: StudyResults, more: Iterable[Criterion] = ()) -> Table:
    """Fill in the reproducibility checklist from the run. The criteria in `more` come last."""
    results = study_results.results
    audited = [dataset for dataset in study_results.datasets if dataset.audit]
    own = _distinct(r.model for r in results if r.identity["card"] is None)
    untuned = _distinct(r.model for r in results if r.folds and r.points == 1)
    oracles = _distinct(r.model for r in results if r.is_oracle)
    splits = _distinct(_SPLITS[_kind_of_splits(dataset)] for dataset in audited)
    criteria = [
        Criterion(
            "Code is available",
            not own,
            f"Publish your own code for {joined(own)}."
            if own
            else "Every model is part of fairfold.",
        ),
        Criterion(
            "Splits are fixed and saved",
            bool(splits),
            f"They are {joined(splits)}, in data/DATASET/FEATURES/splits.json."
            if splits
            else "None has been made yet.",
        ),
        _stratification(audited),
        Criterion(
            "Hyper-parameters are selected inside each fold",
            not untuned,
            f"There was only one setting for {joined(untuned)}."
            if untuned
            else "Every trial is in tables/trials.csv.",
        ),
        Criterion(
            "Scores are from test and not validation data",
            not oracles,
            f"They are, but {joined(oracles)} reads test labels."
            if oracles
            else "No training job is given a test label.",
        ),
        _deviations(results),
        *more,
    ]
    rows = [[name, "yes" if is_met else "no", detail] for name, is_met, detail in criteria]
    return Table("Reproducibility checklist", ["Criterion", "Met", "Detail"], rows, text_columns=3)


def provenance(study_results: StudyResults, store: Store) -> Table:
    """Return the table of what made each score: its data, folds, code, release and libraries."""
    rows = []
    for dataset in study_results.datasets:
        data = digest(dataset.audit["digests"])[:12] if dataset.audit else ""
        for result in (result for result in dataset.results if result.status == "ok"):
            # Each fold's first final run and its winner's trial. An upgrade may lie between them.
            parts = (part for fold in result.folds for part in (fold, fold["chosen"]))
            entries = [store.follow({"address": part["record"]}) for part in parts]
            releases = ", ".join(map(release_name, sorted({entry.release for entry in entries})))
            record = entries[0].record
            libraries = ", ".join(f"{k} {v}" for k, v in library_versions(record["code"]).items())
            digests = data, result.content["splits"][:12], digest(record["code"])[:12]
            trained = f"{record['created'][:10]}, {record['inputs']['device']}"
            rows.append([dataset.title, result.model, *digests, trained, releases, libraries])
    header = ["Data set", "Model", "Data", "Test folds", "Code", "Trained", "Release", "Libraries"]
    note = "Equal digests mean equal content. fairfold store why shows more of any cell."
    return Table("Provenance", header, rows, note, text_columns=len(header))


def _deviations(results: Sequence[Result]) -> Criterion:
    name = "Standard deviations are given"
    single = [result for result in results if len(result.folds) == 1 and result.status == "ok"]
    if without := _distinct(result.dataset for result in single if result.deviation is None):
        return Criterion(name, False, f"There is only one fold and run of {joined(without)}.")
    if by_runs := _distinct(result.dataset for result in single):
        detail = (
            f"There is only one fold of {joined(by_runs)}, so there they are over the seeds, "
            "and leave out the variation between splits."
        )
        return Criterion(name, True, detail)
    return Criterion(name, True, "They are over the folds.")


def _stratification(audited: list[DatasetResults]) -> Criterion:
    name = "Splits are stratified"
    if not audited:
        return Criterion(name, False, "Not known yet.")
    imbalance = max(dataset.audit["imbalance"] for dataset in audited if dataset.audit)
    detail = f"A class's share of a test fold is within {imbalance:.1f} points of its whole share."
    others = [d.title for d in audited if _kind_of_splits(d) not in ("stratified", "published")]
    if others:
        return Criterion(name, False, f"Not by construction on {joined(others)}. {detail}")
    return Criterion(name, True, detail)


def _kind_of_splits(dataset: DatasetResults) -> str:
    """Return the key in `_SPLITS` that describes a data set's splits."""
    identity = dataset.results[0].identity
    if identity["splits"] != "generated":
        return str(identity["splits"])
    if dataset.audit and dataset.audit["grouped"]:
        return "grouped"
    return "random" if identity["task"] in ("names", "logic") else "stratified"


def _distinct(names: Iterable[str]) -> list[str]:
    """Return each name once, in order of appearance."""
    return list(dict.fromkeys(names))
