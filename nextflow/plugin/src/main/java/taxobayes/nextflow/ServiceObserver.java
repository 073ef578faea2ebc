package taxobayes.nextflow;

import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import nextflow.Session;
import nextflow.processor.TaskHandler;
import nextflow.processor.TaskProcessor;
import nextflow.trace.TraceObserver;
import nextflow.trace.TraceObserverFactory;
import nextflow.trace.TraceRecord;

/** Opens the service before the script runs, and stops it when the run ends. */
public class ServiceObserver implements TraceObserver {
    public static class Factory implements TraceObserverFactory {
        @Override
        public Collection<TraceObserver> create(Session session) {
            return List.of(new ServiceObserver(Service.of(session)));
        }
    }

    private final Service service;

    private ServiceObserver(Service service) {
        this.service = service;
    }

    @Override
    public void onFlowCreate(Session session) {
        try {
            service.open();
        } catch (RuntimeException error) {
            service.stop();
            throw error;
        }
    }

    @Override
    public void onFlowComplete() {
        service.stop();
    }

    // TraceObserver is a Groovy trait, whose default methods Java does not inherit.
    @Override public boolean enableMetrics() { return false; }
    @Override public void onFlowBegin() {}
    @Override public void onFlowError(TaskHandler handler, TraceRecord trace) {}
    @Override public void onProcessCreate(TaskProcessor process) {}
    @Override public void onProcessTerminate(TaskProcessor process) {}
    @Override public void onProcessPending(TaskHandler handler, TraceRecord trace) {}
    @Override public void onProcessSubmit(TaskHandler handler, TraceRecord trace) {}
    @Override public void onProcessStart(TaskHandler handler, TraceRecord trace) {}
    @Override public void onProcessComplete(TaskHandler handler, TraceRecord trace) {}
    @Override public void onProcessCached(TaskHandler handler, TraceRecord trace) {}
    @Override public void onWorkflowPublish(Object value) {}
    @Override public void onFilePublish(Path destination) {}
    @Override public void onFilePublish(Path destination, Path source) {}
}
