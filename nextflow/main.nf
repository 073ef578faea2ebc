#!/usr/bin/env nextflow

// From a sample sheet to calls, reports, a merged table and MultiQC. See docs/nextflow.md.

include { databaseInfo ; fromSampleSheet ; serveDatabase ; stageable ; useService } from 'plugin/nf-taxobayes'
include { TAXOBAYES_CLASSIFY ; TAXOBAYES_CLASSIFY as SERVICE_CLASSIFY ; TAXOBAYES_CLASSIFY as OWN_SERVICE_CLASSIFY } from './modules/taxobayes/taxobayes/classify/main'
include { TAXOBAYES_EXTRACT } from './modules/taxobayes/taxobayes/extract/main'
include { SCATTER_GATHER    } from './subworkflows/taxobayes/scatter_gather/main'
include { SUMMARISE         } from './subworkflows/taxobayes/summarise/main'
include { DATABASE          } from './workflows/database'
include { OVERVIEW          } from './workflows/overview'
include { checked ; usage   } from './workflows/parameters'

workflow {
    if (params.help.toString().toBoolean()) {
        println(usage())
    }
    else {
        TAXOBAYES(checked(params))
    }
}

workflow TAXOBAYES {
    take:
    settings

    main:
    samples = settings.input ? channel.fromSampleSheet(settings.input) : channel.empty()

    if (settings.remote) {
        def served = useService(settings.db, serviceSettings(settings))
        database = channel.value([served.subMap(['method', 'shards']), [], served.version])
        versions = channel.empty()
    }
    else {
        DATABASE(settings)
        database = DATABASE.out.database
        versions = DATABASE.out.versions
    }

    CLASSIFY(settings, samples, database)
    SUMMARISE(CLASSIFY.out.evidence)
    versions = versions.mix(CLASSIFY.out.versions, SUMMARISE.out.versions)

    if (settings.keep || settings.drop) {
        TAXOBAYES_EXTRACT(CLASSIFY.out.evidence.join(samples), taxa(settings.keep), taxa(settings.drop))
        versions = versions.mix(TAXOBAYES_EXTRACT.out.versions_taxobayes)
    }

    OVERVIEW(settings, database, CLASSIFY.out.kreport, versions)
}

workflow CLASSIFY {
    take:
    settings
    samples  // channel: [meta, reads, layouts]
    database // value channel: [facts, db, version]

    main:
    def credentials = settings.mode == 'service' && settings.credentials ? stageable(settings.credentials) : []

    if (settings.mode == 'scatter') {
        results = SCATTER_GATHER(samples, database)
    }
    else if (settings.mode == 'embedded') {
        results = TAXOBAYES_CLASSIFY(samples, database, ['', []])
    }
    else if (settings.remote) {
        results = SERVICE_CLASSIFY(samples, database, [databaseInfo().address, credentials])
    }
    else {
        service = database.map { _facts, db, version -> [serveDatabase("${db}@${version}", serviceSettings(settings)).address, credentials] }
        results = OWN_SERVICE_CLASSIFY(samples, database.map { _facts, _db, version -> [[:], [], version] }, service)
    }

    emit:
    evidence = results.evidence
    kreport  = results.kreport
    versions = settings.mode == 'scatter' ? results.versions : results.versions_taxobayes
}

def taxa(text) {
    return (text ?: '').tokenize(',').collect { taxon -> taxon.trim() }.findAll()
}

def serviceSettings(settings) {
    return [credentials: settings.credentials, insecure: settings.insecure ?: null, record: "${settings.outdir}/pipeline_info/service.json"]
}
