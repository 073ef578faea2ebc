// Scores each run against each shard in a task of its own, and merges each sample's scores.

include { TAXOBAYES_SCORE   } from '../../../modules/taxobayes/taxobayes/score/main'
include { TAXOBAYES_COMBINE } from '../../../modules/taxobayes/taxobayes/combine/main'

workflow SCATTER_GATHER {
    take:
    samples  // channel: [meta, reads, layouts]
    database // value channel: [facts, db, version], where facts.shards is the number of shards

    main:
    counted = samples.combine(database.map { facts, _db, _version -> facts.shards })
    TAXOBAYES_SCORE(counted.flatMap { meta, reads, layouts, shards -> scoringJobs(meta, reads, layouts, shards) }, database)

    // With its size known, a sample goes on as soon as its own scores are in.
    keys = counted.map { meta, _reads, layouts, shards -> [meta, groupKey(meta, layouts.size() * shards)] }
    gathered = TAXOBAYES_SCORE.out.scores
        .combine(keys, by: 0)
        .map { _meta, scores, key -> [key, scores] }
        .groupTuple(sort: true)
        .map { key, scores -> [key.getGroupTarget(), scores] }
    TAXOBAYES_COMBINE(gathered, database)

    emit:
    calls     = TAXOBAYES_COMBINE.out.calls // each is a channel of [meta, file]
    kreport   = TAXOBAYES_COMBINE.out.kreport
    abundance = TAXOBAYES_COMBINE.out.abundance
    evidence  = TAXOBAYES_COMBINE.out.evidence
    record    = TAXOBAYES_COMBINE.out.record
    versions  = TAXOBAYES_SCORE.out.versions_taxobayes.mix(TAXOBAYES_COMBINE.out.versions_taxobayes)
}

def scoringJobs(meta, reads, layouts, shards) {
    def remaining = reads.iterator()
    return layouts.withIndex(1).collectMany { layout, run ->
        def files = layout == 'paired' ? [remaining.next(), remaining.next()] : [remaining.next()]
        (1..shards).collect { shard -> [meta, files, layout, "${run}/${layouts.size()}".toString(), shard] }
    }
}
