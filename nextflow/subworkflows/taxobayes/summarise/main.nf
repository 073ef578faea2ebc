// Writes each sample's reports, and one table and report for all of them.

include { TAXOBAYES_REPORT } from '../../../modules/taxobayes/taxobayes/report/main'
include { TAXOBAYES_MERGE  } from '../../../modules/taxobayes/taxobayes/merge/main'

workflow SUMMARISE {
    take:
    evidence // channel: [meta, evidence]

    main:
    TAXOBAYES_REPORT(evidence)

    // In order of name, so that the table does not depend on which task ended first.
    all = evidence
        .toSortedList { one, other -> one[0].id <=> other[0].id }
        .filter { samples -> samples.size() > 0 }
        .map { samples -> [[id: 'merged'], samples.collect { sample -> sample[1] }] }
    TAXOBAYES_MERGE(all)

    emit:
    reports  = TAXOBAYES_REPORT.out.reports // each is a channel of [meta, files]
    tables   = TAXOBAYES_MERGE.out.tables
    biom     = TAXOBAYES_MERGE.out.biom
    html     = TAXOBAYES_MERGE.out.html
    versions = TAXOBAYES_REPORT.out.versions_taxobayes.mix(TAXOBAYES_MERGE.out.versions_taxobayes)
}
