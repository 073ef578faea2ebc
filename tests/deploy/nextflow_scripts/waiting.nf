// Says that it has begun, and classifies one read once the file `go` exists.

include { classifyReads } from 'plugin/nf-taxobayes'

process WAIT {
    output:
    val true

    script:
    """
    touch '${launchDir}/begun'
    for _ in \$(seq 3000); do [ -e '${launchDir}/go' ] || sleep 0.1; done
    """
}

workflow {
    WAIT().map { _ready -> ['read', 'ACGT' * 30] }.classifyReads().view()
}
