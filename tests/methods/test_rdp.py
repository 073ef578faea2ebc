import numpy as np
import pytest

from taxobayes import api
from taxobayes.coordinator.turns import fits
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.resources import Resources
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.methods.rdp import store
from taxobayes.methods.rdp.leave_one_out import LeaveOneOut
from taxobayes.shard.shard import LocalShard, memory_needed
from taxobayes.trainer import compaction
from tests.markers import Plain, mutated, reverse_complement, write_fasta
from tests.world import RESULTS, results, rows_of

KINDS = (*RESULTS, "allrank.tsv", "fixrank.tsv", "qiime2.tsv")


@pytest.fixture(scope="module")
def reads(markers):
    queries = enumerate(markers.queries(300, least=45))
    named = {f"q{i}": reverse_complement(it) if i % 2 else it for i, it in queries}
    return write_fasta(markers.folder / "reads.fa", named)


def answers(database, reads, out, **options):
    classifier = api.Classifier(database, **options)
    classifier.classify(reads, out)
    return classifier.version, results(out, KINDS)


def check_rounds(database, plain, queries, min_words=5):
    snapshot = Snapshot.open(database)
    method, taxa = method_of(snapshot), snapshot.catalogue.tree.taxa
    features = method.judge(snapshot).featurise(ReadBatch.unnamed(queries))
    shard = LocalShard(snapshot, 0, Resources.of(2, None))
    runs = shard.score(features, method.rule_with(min_words=min_words))
    expected = [round for query in queries for round in plain.rounds(query, min_words)]
    assert runs.high.tolist() == [score for score, _ in expected]
    winners = [taxa[node].name for node in runs.species]
    assert all(winner in tied for winner, (_, tied) in zip(winners, expected, strict=True))


@pytest.mark.parametrize("min_words", [5, 90, 300])
def test_every_round_equals_scoring_every_class(markers, markers_db, min_words):
    first, joined = markers.sequences["s0000"], "".join(markers.queries(20))
    queries = [*markers.queries(12), first[:71], first[:90] + "N" + first[91:], joined]
    check_rounds(markers_db, markers.plain(), queries, min_words)


def test_thousands_of_classes_of_any_size(markers, tmp_path):
    rng, gene = np.random.default_rng(2), markers.sequences["s0000"][:70]
    genera = [(f"G{i}", mutated(rng, gene, 0.1)) for i in range(2200)]
    sizes = rng.choice([1, 2, 4, 9], len(genera), p=[0.8, 0.1, 0.07, 0.03])
    labelled = [
        (genus, mutated(rng, it, 0.02))
        for (genus, it), size in zip(genera, sizes, strict=True)
        for _ in range(size)
    ]
    records = {f"r{i} Bacteria;{genus};": it for i, (genus, it) in enumerate(labelled)}
    api.build(tmp_path / "db", write_fasta(tmp_path / "set.fa", records), method="rdp")
    check_rounds(tmp_path / "db", Plain(labelled), [gene, mutated(rng, genera[999][1], 0.05)])


def test_tied_trials_are_shared_fairly(markers, tmp_path):
    sequence = markers.sequences["s0000"]
    twins = {f"Bacteria;P;C;O;F;{genus};": sequence for genus in "ABCD"}
    api.build(tmp_path / "db", write_fasta(tmp_path / "twins.fa", twins), method="rdp", shards=3)
    [call] = api.Classifier(tmp_path / "db").call([sequence])
    *above, genus = call.candidates.values()
    assert (call.name, above) == ("F", [100] * 6)
    assert 10 <= genus <= 40


def test_either_strand_rna_and_gaps_give_one_answer(markers, markers_db):
    [query] = markers.queries(1)
    forms = [query, reverse_complement(query), query.lower().replace("t", "u"), "-.~".join(query)]
    first, *others = api.Classifier(markers_db).call(forms)
    assert first.taxid
    assert others == [first] * 3


def test_mates_are_oriented_separately(markers, markers_db):
    sequence, classifier = markers.sequences["s1230"], api.Classifier(markers_db)
    joined = classifier.call([f"{sequence[:100]}N{sequence[140:]}"])
    assert classifier.call([sequence[:100]], [reverse_complement(sequence[140:])]) == joined


def test_short_reads_keep_their_rows(markers, markers_db, tmp_path):
    sequence = markers.sequences["s0000"]
    short = {"49": sequence[:49], "unknown": "N" * 200, "empty": "", "=1+1": sequence[:50]}
    _, texts = answers(markers_db, write_fasta(tmp_path / "short.fa", short), tmp_path / "out")
    assert [row[0] for row in rows_of(tmp_path / "out.calls.tsv")] == ["U", "U", "U", "C"]
    assert texts["allrank.tsv"].startswith("49\t\tRoot\trootrank\t0.0\n")
    assert texts["fixrank.tsv"].startswith("49\t\tunclassified_Root\tdomain\t0.0\t")
    assert "\nunknown\tUnassigned\t0.0\n" in texts["qiime2.tsv"]
    assert "\n'=1+1\td__Bacteria" in texts["qiime2.tsv"]


@pytest.mark.parametrize("cutoff", [None, 0, 0.57, 1])
def test_a_call_is_the_lowest_taxon_that_reaches_the_cutoff(markers_db, reads, tmp_path, cutoff):
    answers(markers_db, reads, tmp_path / "out", min_confidence=cutoff)
    least, depths = 0.8 if cutoff is None else cutoff, set()
    tables = rows_of(tmp_path / "out.allrank.tsv"), rows_of(tmp_path / "out.qiime2.tsv")[1:]
    for row, (id, taxon, confidence) in zip(*tables, strict=True):
        steps = zip(row[5::3], row[6::3], row[7::3], strict=True)
        sure = [(f"{rank[0]}__{name}", it) for name, rank, it in steps if float(it) >= least]
        assert (id, taxon) == (row[0], "; ".join(name for name, _ in sure) or "Unassigned")
        assert confidence == (sure[-1][1] if sure else "0.0")
        depths.add(len(sure))
    assert depths == {0, 6} if cutoff == 0 else len(depths) > 2
    assert {row[2] for row in rows_of(tmp_path / "out.abundance.tsv")[1:]} == {"genus"}


def test_fixrank_fills_gaps_and_keeps_species(markers, tmp_path):
    one, other = markers.sequences["s0000"], markers.sequences["s1000"]
    headers = {"a;tax=k:Fungi,p:P,g:G,s:G_a;": one, "b;tax=k:Fungi,p:Q,c:C;": other}
    fasta = write_fasta(tmp_path / "set.fa", headers)
    api.build(tmp_path / "db", fasta, method="rdp")
    answers(tmp_path / "db", fasta, tmp_path / "out")
    first, second = rows_of(tmp_path / "out.fixrank.tsv")
    assert first[2::3] == ["Fungi", "P", "G", "G", "G", "G", "G_a"]
    assert second[2::3] == ["Fungi", "Q", "C", *["unclassified_C"] * 4]
    assert second[4::3] == ["1.0"] * 3 + ["0.0"] * 4


def test_updates_shards_and_turns_give_the_same_bytes(markers, reads, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "SMALL_BYTES", 0)
    monkeypatch.setattr(store, "CHUNK_BYTES", 2000)
    ids = list(markers.sequences)
    gone, kept = ids[::7], [id for i, id in enumerate(ids) if i % 7]
    fresh = answers(markers.build("fresh", kept), reads, tmp_path / "a", threads=1)
    grown = markers.build("grown", ids[5:], shards=4)
    database = api.Database(grown)
    database.add(*markers.files(ids[:9]))
    database.remove(gone)
    assert answers(grown, reads, tmp_path / "b") == fresh
    assert answers(f"{grown}@2", reads, tmp_path / "b")[1] != fresh[1]
    database.prune()
    database.reshard(5)
    assert answers(grown, reads, tmp_path / "b") == fresh
    database.reshard(3)
    snapshot = Snapshot.open(grown)
    rule, resources = method_of(snapshot).rule, Resources.of(2, None)
    monkeypatch.setattr(Resources, "spare", memory_needed(snapshot, 0, rule))
    assert not fits(snapshot, rule, resources)
    assert answers(grown, reads, tmp_path / "b") == fresh


def test_a_shard_may_be_empty(markers, reads, tmp_path):
    one, three = (markers.build(f"few{n}", ["s0000", "s1000"], shards=n) for n in (1, 3))
    assert answers(one, reads, tmp_path / "a") == answers(three, reads, tmp_path / "b")


def test_partial_score_files_give_the_same_bytes(markers, markers_db, reads, tmp_path):
    database, files = markers.build("halves", shards=2), [tmp_path / "1", tmp_path / "2"]
    for shard, file in enumerate(files, 1):
        api.score(database, reads, file, shard=shard)
    api.combine(database, files, tmp_path / "a")
    assert results(tmp_path / "a", KINDS) == answers(markers_db, reads, tmp_path / "b")[1]


def test_an_empty_version_calls_nothing(markers):
    database = markers.build("emptied", ["s0000"])
    api.Database(database).remove("s0000")
    assert api.Classifier(database).call([markers.sequences["s0000"]])[0].taxid == 0


def test_leaving_one_out_equals_training_without_it(markers, markers_db):
    snapshot = Snapshot.open(markers_db)
    genomes, taxa = snapshot.catalogue.genomes, snapshot.catalogue.tree.taxa
    rows = range(0, len(genomes), 19)
    calls = LeaveOneOut(snapshot, 2).calls(rows, method_of(snapshot).rule)
    for i, id in enumerate(genomes[row].id for row in rows):
        others = [other for other in markers.sequences if other != id]
        score, tied = markers.plain(others).rounds(markers.sequences[id])[0]
        assert calls.scores[i] == score
        assert taxa[calls.nodes[i]].name in tied
        [call] = api.Classifier(markers.build(id, others)).call([markers.sequences[id]])
        trials = calls.shared[calls.starts[i] : calls.starts[i + 1]]
        assert trials.tolist() == list(call.candidates.values())


def test_the_only_sequence_leaves_nothing_to_call(markers):
    snapshot = Snapshot.open(markers.build("alone", ["s0000"]))
    assert LeaveOneOut(snapshot, 1).calls([0], method_of(snapshot).rule).nodes.tolist() == [-1]


def test_stored_sequences_come_back(markers, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 500)
    gene = markers.sequences["s0000"]
    odd = ["NN" + gene[:101], gene[:50] + "N" * 9 + gene[50:] + "N"]
    sequences = [*odd, *(gene[:length] for length in range(200, 206))]
    records = {f"r{i} Bacteria;P{i % 3};": it for i, it in enumerate(sequences)}
    api.build(tmp_path / "db", write_fasta(tmp_path / "set.fa", records), method="rdp", shards=2)
    snapshot = Snapshot.open(tmp_path / "db")
    stored = store.sequences_in(snapshot.sources, 2)
    assert [stored.letters(row).decode() for row in stored.numbers] == sequences
    on_disk = sum(sum(segment.chunk_sizes("bases")) for segment in snapshot.segments)
    assert on_disk < 0.26 * sum(map(len, sequences))


def test_a_genome_is_refused(tmp_path):
    fasta = write_fasta(tmp_path / "genome.fa", {"Bacteria;P;": "ACGT" * 130_000})
    with pytest.raises(InputError, match="marker genes"):
        api.build(tmp_path / "db", fasta, method="rdp")


@pytest.mark.parametrize("options", [{"mu": 0.1}, {"min_words": 4}])
def test_options_that_do_not_apply_are_refused(markers_db, options):
    with pytest.raises(UsageError):
        api.Classifier(markers_db, **options)


def test_scores_of_other_reads_are_refused(markers, markers_db):
    snapshot, [query] = Snapshot.open(markers_db), markers.queries(1)
    method = method_of(snapshot)
    judge, shard = method.judge(snapshot), LocalShard(snapshot, 0, Resources.of(1, None))
    features = judge.featurise(ReadBatch.unnamed([query, "ACGT"]))
    runs = shard.score(features, method.rule)
    assert method.fits(features, runs, method.rule)
    assert not method.fits(judge.featurise(ReadBatch.unnamed([query, query])), runs, method.rule)
