// Builds each shard of a database in a task of its own, and joins them.

include { TAXOBAYES_BUILD    } from '../../../modules/taxobayes/taxobayes/build/main'
include { TAXOBAYES_FINALISE } from '../../../modules/taxobayes/taxobayes/finalise/main'

workflow BUILD_IN_PIECES {
    take:
    references // channel: [meta, genomes, files, taxonomy, labels]
    shards     // integer

    main:
    TAXOBAYES_BUILD(references.flatMap { given -> (1..shards).collect { shard -> given + ["${shard}/${shards}".toString()] } })
    TAXOBAYES_FINALISE(TAXOBAYES_BUILD.out.db.groupTuple(size: shards, sort: true))

    emit:
    db       = TAXOBAYES_FINALISE.out.db // channel: [meta, db]
    versions = TAXOBAYES_BUILD.out.versions_taxobayes.mix(TAXOBAYES_FINALISE.out.versions_taxobayes)
}
