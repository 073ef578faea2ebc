package taxobayes.nextflow;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import taxobayes.nextflow.Table.BadRow;
import taxobayes.nextflow.Table.Row;

/** Reads the sheets that `taxobayes classify --samples` takes. */
final class SampleSheet {
    /** `layouts` has a word for each run. A paired run has two of `files`, and any other has one. */
    record Sample(String name, List<Path> files, List<String> layouts) {}

    private static final int LONGEST_NAME = 200;
    private static final Pattern BAD_NAME = Pattern.compile("^[.-]|[\\p{Cntrl}/\\\\:*?\"<>|]");
    private static final Map<String, List<String>> COLUMNS = Map.of(
            "sample", List.of("sample", "sample_id", "sample_name", "id", "name"),
            "reads", headings("reads", 1, "forward", "forward_absolute_filepath", "absolute_filepath", "fastq", "path", "file"),
            "mates", headings("mates", 2, "mate", "reverse", "reverse_absolute_filepath"),
            "fasta", List.of("fasta", "bam"),
            "interleaved", List.of("interleaved"));

    private final Map<String, Sample> samples = new LinkedHashMap<>();
    private final Set<List<Object>> used = new HashSet<>();

    private SampleSheet() {}

    private static List<String> headings(String column, int mate, String... others) {
        var numbered = Stream.of("fastq", "fq", "r", "read", "reads", "mate", "file", "short_reads").map(it -> it + mate);
        return Stream.of(Stream.of(column), numbered, Stream.of(others)).flatMap(it -> it).toList();
    }

    /** The samples in the order of their first rows. */
    static List<Sample> read(Path path) {
        var sheet = new SampleSheet();
        Table.find(path, COLUMNS, found -> found.contains("sample") && (found.contains("reads") || found.contains("fasta")))
                .orElseThrow(() -> new Failure("%s: found no header row, in UTF-8, with the columns sample and fastq_1", path))
                .forEachRow(sheet::add);
        if (sheet.samples.isEmpty()) {
            throw new Failure("%s: lists no samples", path);
        }
        return List.copyOf(sheet.samples.values());
    }

    private void add(Row row) {
        var name = name(row);
        var layout = layout(row);
        var files = new ArrayList<>(List.of(row.file(row.optional("fasta").isEmpty() ? "reads" : "fasta")));
        if (layout.equals("paired")) {
            files.add(row.file("mates"));
        }
        var sample = samples.computeIfAbsent(
                name.toLowerCase(Locale.ROOT), key -> new Sample(name, new ArrayList<>(), new ArrayList<>()));
        if (!sample.name.equals(name)) {
            throw new BadRow(
                    "the samples %s and %s differ only in letter case, so some disks would keep the results of only one",
                    sample.name, name);
        }
        for (var file : files) {
            if (!used.add(List.of(name, Staging.real(file)))) {
                throw new BadRow("%s is listed twice for the sample %s", file, name);
            }
        }
        sample.files.addAll(files);
        sample.layouts.add(layout);
    }

    private static String name(Row row) {
        var name = Normalizer.normalize(row.cell("sample").replace('\u00a0', ' '), Normalizer.Form.NFC);
        if (name.isEmpty()) {
            throw new BadRow("the sample has no name");
        }
        if (BAD_NAME.matcher(name).find() || name.getBytes(StandardCharsets.UTF_8).length > LONGEST_NAME) {
            throw new BadRow(
                    "the sample name '%.60s' cannot begin a file name. Use up to %d bytes, "
                            + "none of / \\ : * ? \" < > |, and no dot or hyphen at the start.", name, LONGEST_NAME);
        }
        return name;
    }

    private static String layout(Row row) {
        if (!row.optional("reads").isEmpty() && !row.optional("fasta").isEmpty()) {
            throw new BadRow("gives reads in two columns; put each run in a row of its own");
        }
        var answer = row.optional("interleaved").toLowerCase(Locale.ROOT);
        boolean interleaved = answer.matches("yes|y|true|t|1|1\\.0");
        boolean paired = !row.optional("mates").isEmpty();
        if (!interleaved && !answer.matches("no|n|false|f|0|0\\.0|")) {
            throw new BadRow("interleaved must be yes or no, not '%s'", answer);
        }
        if (interleaved && paired) {
            throw new BadRow("an interleaved run cannot have a file of mates too");
        }
        return interleaved ? "interleaved" : paired ? "paired" : "single";
    }
}
