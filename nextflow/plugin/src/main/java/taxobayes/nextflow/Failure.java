package taxobayes.nextflow;

import java.util.List;
import nextflow.exception.AbortOperationException;

/** An expected error, which Nextflow prints as one message without a stack trace. */
final class Failure extends AbortOperationException {
    private static final int MOST_LISTED = 20;

    Failure(String format, Object... arguments) {
        super("taxobayes: " + format.formatted(arguments));
    }

    static Failure listing(List<String> problems) {
        var listed = problems.subList(0, Math.min(problems.size(), MOST_LISTED));
        int more = problems.size() - listed.size();
        return new Failure("%s%s", String.join("\n", listed), more > 0 ? "\nand " + more + " more" : "");
    }
}
