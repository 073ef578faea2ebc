package taxobayes.nextflow;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import nextflow.file.FileHelper;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/**
 * A table as people type and save it, by the rules of the command line's core/tables.py. Nextflow
 * must know a table's files before any task runs, on a machine that may have no taxobayes.
 */
record Table(Path path, char separator, int headerLine, List<String> header, Map<String, Integer> places) {
    private static final String SEPARATORS = "\t,;| ";
    private static final int LINES_ABOVE_HEADER = 100;
    private static final int PEEK_BYTES = 1 << 20;
    private static final int MOST_BYTES = 1 << 30;
    private static final Set<String> NOTHING = Set.of("na", "n/a", "#n/a", "nan", "null", "none", "-");

    /** What is wrong with one row. */
    static final class BadRow extends RuntimeException {
        BadRow(String format, Object... arguments) {
            super(format.formatted(arguments));
        }
    }

    record Row(Table table, int line, List<String> cells) {
        String cell(String column) {
            int place = table.places.getOrDefault(column, cells.size());
            return place < cells.size() ? cells.get(place) : "";
        }

        /** A cell, with NA and its like as the empty string. */
        String optional(String column) {
            return NOTHING.contains(cell(column).toLowerCase(Locale.ROOT)) ? "" : cell(column);
        }

        /** The path in a cell, which is relative to the table, or an address that Nextflow can stage. */
        Path file(String column) {
            var text = optional(column).replaceFirst("^~(?=/)", System.getProperty("user.home"));
            if (text.isEmpty()) {
                throw new BadRow("no file is given");
            }
            if (text.contains("://")) {
                return FileHelper.asPath(text);
            }
            var file = text.startsWith("/") ? Path.of(text) : table.path.resolveSibling(text);
            if (!Files.exists(file) || Files.isDirectory(file)) {
                throw new BadRow(Files.exists(file) ? "%s is a folder, not a file" : "%s: No such file or directory", file);
            }
            return file;
        }
    }

    /**
     * Looks for a header. `columns` gives each column's headings, best first, which match whatever
     * their case, spaces and punctuation; `enough` says whether the columns found make a header.
     */
    static Optional<Table> find(Path path, Map<String, List<String>> columns, Predicate<Set<String>> enough) {
        var lines = lines(new String(bytes(path, PEEK_BYTES), StandardCharsets.UTF_8));
        for (int number = 0; number < Math.min(lines.size(), LINES_ABOVE_HEADER); number++) {
            var line = lines.get(number);
            for (char separator : SEPARATORS.toCharArray()) {
                if (separator == ' ' && line.matches("#.*|.*[\t,].*")) {
                    continue;
                }
                var cells = cellsOfLine(line, separator);
                var headings = cells.stream().map(Table::heading).toList();
                var places = new HashMap<String, Integer>();
                columns.forEach((column, names) -> names.stream()
                        .map(name -> headings.indexOf(heading(name)))
                        .filter(place -> place >= 0)
                        .findFirst()
                        .ifPresent(place -> places.put(column, place)));
                if (enough.test(places.keySet())) {
                    for (int place : places.values()) {
                        if (Collections.frequency(headings, headings.get(place)) > 1) {
                            throw new Failure("%s: two columns are named '%s'", path, cells.get(place));
                        }
                    }
                    return Optional.of(new Table(path, separator, number + 1, cells, places));
                }
            }
        }
        return Optional.empty();
    }

    /** Gives each row to `action`, and then fails with every bad row, if there was one. */
    void forEachRow(Consumer<Row> action) {
        var problems = new ArrayList<String>();
        var body = lines(text()).stream()
                .skip(headerLine)
                .map(line -> line.startsWith("# ") || line.startsWith("##") ? "" : line)
                .collect(Collectors.joining("\n"));
        int line = headerLine + 1;
        try (var parser = CSVParser.parse(body, format(separator))) {
            for (var record : parser) {
                try {
                    var cells = cells(record, separator);
                    if (isRow(cells)) {
                        action.accept(new Row(this, line, cells));
                    }
                } catch (BadRow bad) {
                    problems.add("%s row %d: %s".formatted(path, line, bad.getMessage()));
                }
                line = headerLine + (int) parser.getCurrentLineNumber() + 1;
            }
        } catch (IOException | UncheckedIOException error) {
            throw new Failure("%s row %d: cannot be split into cells. Is a quotation mark unpaired?", path, line);
        }
        if (!problems.isEmpty()) {
            throw Failure.listing(problems);
        }
    }

    private boolean isRow(List<String> cells) {
        if (!filledFrom(cells, 0) || cells.equals(header)) {
            return false;
        }
        if (cells.get(0).startsWith("#")) {
            if (filledFrom(cells, 1)) {
                throw new BadRow("starts with #. Write '# ' to skip the row.");
            }
            return false;
        }
        if (filledFrom(cells, header.size())) {
            throw new BadRow(
                    "has %d cells, but the table has %d columns. Put a cell that holds '%s' in double quotes.",
                    cells.size(), header.size(), separator);
        }
        return true;
    }

    private static boolean filledFrom(List<String> cells, int first) {
        return cells.stream().skip(first).anyMatch(cell -> !cell.isEmpty());
    }

    private static CSVFormat format(char separator) {
        return CSVFormat.RFC4180.builder().setDelimiter(separator).setIgnoreSurroundingSpaces(true).build();
    }

    private static List<String> cells(CSVRecord record, char separator) {
        return record.stream()
                .map(cell -> cell.replaceAll("(?U)^\\s+|\\s+$", ""))
                .filter(cell -> separator != ' ' || !cell.isEmpty())
                .toList();
    }

    private static List<String> cellsOfLine(String line, char separator) {
        try (var parser = CSVParser.parse(line, format(separator))) {
            return parser.stream().findFirst().map(record -> cells(record, separator)).orElse(List.of());
        } catch (IOException | UncheckedIOException notCells) {
            return List.of();
        }
    }

    private static String heading(String text) {
        return text.replaceAll("[^\\p{L}\\p{N}]", "").toLowerCase(Locale.ROOT);
    }

    private static List<String> lines(String text) {
        return text.replaceFirst("^\uFEFF", "").lines().toList();
    }

    private String text() {
        var bytes = bytes(path, MOST_BYTES);
        if (bytes.length == MOST_BYTES) {
            throw new Failure("%s: is larger than 1 GB. Is this a table?", path);
        }
        try {
            var text = StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            if (text.indexOf(0) >= 0) {
                throw new CharacterCodingException();
            }
            return text;
        } catch (CharacterCodingException error) {
            throw new Failure("%s: is not UTF-8 text. Save it as 'CSV UTF-8'.", path);
        }
    }

    private static byte[] bytes(Path path, int most) {
        try (InputStream file = Files.newInputStream(path)) {
            return (path.toString().endsWith(".gz") ? new GZIPInputStream(file) : file).readNBytes(most);
        } catch (IOException error) {
            throw new Failure("%s: %s", path, Files.exists(path) ? error.getMessage() : "No such file or directory");
        }
    }
}
