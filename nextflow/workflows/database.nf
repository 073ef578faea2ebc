// Takes, builds or updates a database's folder, and fixes the version that the run uses.

include { fingerprint ; stageable ; stageableGenomes } from 'plugin/nf-taxobayes'
include { TAXOBAYES_ADD   } from '../modules/taxobayes/taxobayes/add/main'
include { TAXOBAYES_AUDIT } from '../modules/taxobayes/taxobayes/audit/main'
include { TAXOBAYES_BUILD } from '../modules/taxobayes/taxobayes/build/main'
include { TAXOBAYES_INFO  } from '../modules/taxobayes/taxobayes/info/main'
include { BUILD_IN_PIECES } from '../subworkflows/taxobayes/build_in_pieces/main'

workflow DATABASE {
    take:
    settings

    main:
    versions = channel.empty()
    def given = settings.db ? splitVersion(settings.db) : [folder: null, version: '']
    def added = settings.genomes ? references(settings) : null

    if (!settings.genomes) {
        folder = channel.value([[id: 'database'], given.folder])
    }
    else if (settings.db) {
        TAXOBAYES_ADD(added, [[contents: fingerprint(given.folder)], given.folder])
        folder = TAXOBAYES_ADD.out.db
        versions = TAXOBAYES_ADD.out.versions_taxobayes
    }
    else if (settings.mode == 'scatter' && settings.shards > 1) {
        BUILD_IN_PIECES(channel.value(added), settings.shards)
        folder = BUILD_IN_PIECES.out.db.first()
        versions = BUILD_IN_PIECES.out.versions
    }
    else {
        TAXOBAYES_BUILD(added + [''])
        folder = TAXOBAYES_BUILD.out.db
        versions = TAXOBAYES_BUILD.out.versions_taxobayes
    }

    TAXOBAYES_INFO(folder.map { meta, db -> [meta, db, given.version] })
    described = TAXOBAYES_INFO.out.json.merge(folder).map { _meta, json, _same, db ->
        def facts = new groovy.json.JsonSlurperClassic().parseText(json.text)
        [facts.subMap(['method', 'shards', 'shard_bytes']), db, facts.version]
    }

    if (settings.audit) {
        TAXOBAYES_AUDIT(described.map { _facts, db, version -> [[id: 'audit'], db, version, 'labels', []] })
        versions = versions.mix(TAXOBAYES_AUDIT.out.versions_taxobayes)
    }

    emit:
    database = described // value channel: [facts, db, version]
    versions = versions.mix(TAXOBAYES_INFO.out.versions_taxobayes)
}

// FOLDER or FOLDER@VERSION, as the command line reads them.
def splitVersion(text) {
    def parts = text =~ /(?s)(.+)@([\w.-]+)/
    def pinned = parts.matches() && !file(text, glob: false).resolve('manifest.json').exists()
    return [folder: stageable(pinned ? parts.group(1) : text), version: pinned ? parts.group(2) : '']
}

// `contents` is there for -resume, which would miss a change inside a folder.
def references(settings) {
    def listed = stageableGenomes(settings.genomes)
    def others = [settings.taxonomy, settings.labels].collect { path -> path ? stageable(path) : [] }
    def inputs = [listed[0]] + others.findAll { path -> path != [] }
    def bytes = (listed[1] + [listed[0]]).sum { path -> path.scheme == 'file' ? path.size() : 0 }
    def meta = [id: 'database', bytes: bytes, contents: inputs.collect { path -> fingerprint(path) }]
    return [meta] + listed + others
}
