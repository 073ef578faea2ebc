from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.taxonomy.tree import Taxon

TAXA = [
    Taxon(131567, 1, "no rank", "cellular organisms"),
    Taxon(2, 131567, "superkingdom", "Bacteria"),
    Taxon(561, 2, "genus", "Escherichia"),
    Taxon(562, 561, "species", "Escherichia coli"),
    Taxon(83333, 562, "strain", "Escherichia coli K-12"),
    Taxon(1386, 2, "genus", "Bacillus"),
    Taxon(1423, 1386, "species", "Bacillus subtilis"),
    Taxon(2759, 131567, "domain", "Eukaryota"),
    Taxon(55087, 2759, "genus", "Bacillus"),
    Taxon(7032, 55087, "species", "Bacillus rossius"),
    Taxon(10239, 1, "acellular root", "Viruses"),
    Taxon(10710, 10239, "species", "Lambdavirus lambda"),
]
TAXONOMY = Taxonomy.of(TAXA, {662101: 562})
