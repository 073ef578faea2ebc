package taxobayes.nextflow;

import groovy.lang.Closure;
import groovyx.gpars.dataflow.DataflowReadChannel;
import groovyx.gpars.dataflow.DataflowWriteChannel;
import groovyx.gpars.dataflow.operator.PoisonPill;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import nextflow.Session;
import nextflow.extension.CH;
import nextflow.extension.DataflowHelper;
import taxobayes.v1.ClassifyRequest;
import taxobayes.v1.Read;
import taxobayes.v1.ReadCall;
import taxobayes.v1.Rule;

/** Sends a channel's reads to the service in batches, and emits a call for each, in order. */
final class ClassifyOperator {
    private static final int BATCH_READS = 2000;
    private static final int BATCH_BYTES = 1 << 20;

    private final Session session;
    private final DataflowWriteChannel<Object> calls;
    private final ClassifyRequest.Builder batch;
    private int bytes;
    private String version;
    private boolean failed;

    @SuppressWarnings("unchecked")
    ClassifyOperator(Session session, Map<?, ?> options) {
        this.session = session;
        batch = ClassifyRequest.newBuilder().setRule(rule(options));
        calls = CH.create();
    }

    DataflowWriteChannel<Object> apply(DataflowReadChannel<?> reads) {
        DataflowHelper.subscribeImpl(reads, Map.of("onNext", handler(this::add), "onComplete", handler(last -> {
            send();
            calls.bind(PoisonPill.getInstance());
        })));
        return calls;
    }

    /** The options are the fields of the message Rule, so a new field needs no code here. */
    private static Rule rule(Map<?, ?> options) {
        var rule = Rule.newBuilder();
        options.forEach((name, value) -> {
            var field = Rule.getDescriptor().findFieldByName(name.toString());
            if (field == null) {
                var names = Rule.getDescriptor().getFields().stream().map(it -> it.getName()).toList();
                throw new Failure("classifyReads has no option %s. It has: %s", name, String.join(", ", names));
            }
            try {
                rule.setField(field, switch (field.getJavaType()) {
                    case DOUBLE -> (Object) Double.valueOf(value.toString());
                    case INT -> (Object) Integer.valueOf(value.toString());
                    default -> value;
                });
            } catch (IllegalArgumentException | NullPointerException error) {
                throw new Failure("the option %s of classifyReads cannot be '%s'", name, value);
            }
        });
        return rule.build();
    }

    private static Read read(Object item) {
        var read = Read.newBuilder();
        if (item instanceof List<?> parts && (parts.size() == 2 || parts.size() == 3)
                && parts.stream().allMatch(CharSequence.class::isInstance)) {
            read.setId(parts.get(0).toString()).setSequence(parts.get(1).toString());
            return (parts.size() == 3 ? read.setMate(parts.get(2).toString()) : read).build();
        }
        if (item instanceof Map<?, ?> record && record.get("readHeader") instanceof CharSequence header
                && record.get("readString") instanceof CharSequence sequence) {
            return read.setId(header.toString().split("[ \t]", 2)[0]).setSequence(sequence.toString()).build();
        }
        throw new Failure(
                "classifyReads takes [id, sequence], [id, sequence, mate] or the records of splitFastq, not %.80s", item);
    }

    private void add(Object item) {
        var read = read(item);
        boolean full = batch.getReadsCount() == BATCH_READS || bytes + read.getSerializedSize() > BATCH_BYTES;
        if (full || batch.getReadsCount() > 0 && batch.getReads(0).hasMate() != read.hasMate()) {
            send();
        }
        batch.addReads(read);
        bytes += read.getSerializedSize();
    }

    private void send() {
        if (batch.getReadsCount() == 0) {
            return;
        }
        var response = Service.of(session).client().classify(batch.build());
        if (version != null && !version.equals(response.getVersion())) {
            throw new Failure(
                    "the database went from version %s to %s during classifyReads. Run again, or serve DB@VERSION.",
                    version, response.getVersion());
        }
        version = response.getVersion();
        response.getCallsList().forEach(call -> calls.bind(fields(call)));
        batch.clearReads();
        bytes = 0;
    }

    private Map<String, Object> fields(ReadCall call) {
        var fields = new LinkedHashMap<String, Object>();
        fields.put("id", call.getId());
        fields.put("taxid", call.getTaxid());
        fields.put("name", call.getName());
        fields.put("rank", call.getRank());
        fields.put("confidence", call.hasConfidence() ? call.getConfidence() : null);
        fields.put("genomes", List.copyOf(call.getGenomesList()));
        fields.put("version", version);
        return fields;
    }

    @SuppressWarnings("rawtypes")
    private Closure handler(Consumer<Object> action) {
        return new Closure<Void>(this) {
            public void doCall(Object item) {
                try {
                    if (!failed) {
                        action.accept(item);
                    }
                } catch (Failure failure) {
                    failed = true;
                    Service.of(session).abort(failure);
                }
            }
        };
    }
}
