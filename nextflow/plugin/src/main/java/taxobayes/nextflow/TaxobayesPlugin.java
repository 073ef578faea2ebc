package taxobayes.nextflow;

import nextflow.plugin.BasePlugin;
import org.pf4j.PluginWrapper;

/** The class by which Nextflow loads the plugin. META-INF/extensions.idx lists what it adds. */
public class TaxobayesPlugin extends BasePlugin {
    public TaxobayesPlugin(PluginWrapper wrapper) {
        super(wrapper);
    }
}
