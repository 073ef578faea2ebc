process MULTIQC {
    label 'process_single'

    conda "${moduleDir}/environment.yml"

    input:
    path kreports, stageAs: 'inputs/sample?.txt'
    path names, stageAs: 'names.tsv'
    path facts, stageAs: 'inputs/*'

    output:
    path 'multiqc_report.html', emit: report
    path 'multiqc_data', emit: data

    script:
    def args = task.ext.args ?: ''
    """
    multiqc inputs --no-version-check --no-ai --fullnames --replace-names names.tsv \\
        --cl-config 'sample_names_replace_exact: true' ${args}
    """

    stub:
    """
    mkdir multiqc_data
    touch multiqc_report.html
    """
}
