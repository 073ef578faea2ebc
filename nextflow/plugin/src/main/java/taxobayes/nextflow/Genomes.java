package taxobayes.nextflow;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.csv.CSVFormat;

/**
 * What `--genomes` names, ready for the modules build and add. A task sees only what is staged, so
 * a table is written again with each path as ../files/N/NAME, which is where the modules put `files`.
 */
record Genomes(Path genomes, List<Path> files) {
    private static final Map<String, List<String>> COLUMNS = Map.of(
            "id", List.of("id", "genome_id", "assembly_accession", "accession.version", "accession", "user_genome",
                    "feature_id", "sequence_id", "seqid", "genome", "name"),
            "path", List.of("path", "fasta_dna", "fasta", "file", "file_path", "file_name", "genome_path", "fasta_path"));

    static Genomes of(Path given, Staging staging) {
        if (Files.isDirectory(given) || given.toString().matches("(?i).*\\.zip")) {
            return new Genomes(staging.stageable(given), List.of());
        }
        return Table.find(given, COLUMNS, found -> found.size() == COLUMNS.size())
                .map(table -> rewritten(table, staging))
                .orElseGet(() -> new Genomes(staging.stageable(given), List.of()));
    }

    private static Genomes rewritten(Table table, Staging staging) {
        var files = new ArrayList<Path>();
        var numbers = new HashMap<Path, Integer>();
        var lines = new ArrayList<String>();
        put(lines, table.headerLine(), table.header());
        table.forEachRow(row -> {
            var file = staging.stageable(row.file("path"));
            if (numbers.putIfAbsent(file, files.size() + 1) == null) {
                files.add(file);
            }
            var cells = new ArrayList<>(row.cells());
            cells.set(table.places().get("path"), "../files/%s/%s".formatted(numbers.get(file), file.getFileName()));
            put(lines, row.line(), cells);
        });
        var name = table.path().getFileName().toString().replaceFirst("\\.gz$", "");
        return new Genomes(staging.written(name, String.join("\n", lines) + "\n"), files);
    }

    /** A row keeps its line, so that the command's messages fit the user's own table. */
    private static void put(List<String> lines, int line, List<String> cells) {
        while (lines.size() < line - 1) {
            lines.add("");
        }
        lines.addAll(CSVFormat.RFC4180.format(cells.toArray()).lines().toList());
    }
}
