//! The simulator, the calibration, and what they show of the test's errors.

mod calibrate;
mod defaults;
mod designs;
mod safeguards;
mod simulate;

use phylopost::*;

/// A table without effects, and its tree.
struct Study {
    community: Community,
    table: FeatureTable,
    metadata: Metadata,
}

impl Study {
    fn new(samples: usize, features: usize, density: f64) -> Self {
        let shape = SyntheticCommunity { features, ..Default::default() };
        let community = Community::synthetic(&shape, 1).unwrap().with_density(density, 2_000.0).unwrap();
        let simulation = Simulation { samples, depth: 2_000.0, effect: EffectSize::None, ..Default::default() };
        let SimulatedStudy { table, metadata, .. } = Simulator::new(&community, simulation).unwrap().draw(0).unwrap();
        Self { community, table, metadata }
    }

    fn with(self, column: &str, value: impl FnMut(usize) -> f64) -> Self {
        let values = (0..self.table.sample_ids().len()).map(value);
        Self { metadata: self.metadata.with_numbers(column, values).unwrap(), ..self }
    }

    fn post(&self, model: Model, options: Options) -> Post<'_> {
        let options = Options { device: Device::Cpu, ..options };
        Post::new(&self.table, &self.metadata, model).tree(self.community.tree()).options(options)
    }

    fn errors(&self, model: Model, options: Options, nulls: Nulls, replicates: usize) -> NullErrors {
        let post = self.post(model, options);
        Calibration::new(&post, nulls).unwrap().null_errors(&NullCheck { replicates }).unwrap()
    }
}

fn unfiltered() -> Options {
    Options { min_prevalence: 0.0, ..Options::default() }
}

/// At most 0.05 of the outcomes have a discovery, within two standard errors.
#[track_caller]
fn assert_holds(errors: &NullErrors) {
    let allowed = 0.05 + 2.0 * (0.05 * 0.95 / errors.replicates as f64).sqrt();
    assert!(errors.any_discovery.share <= allowed && errors.type_one[0].rate.share < 0.06, "{errors}");
}

#[track_caller]
fn assert_fails(errors: &NullErrors) {
    assert!(errors.any_discovery.share > 0.2, "{errors}");
}
