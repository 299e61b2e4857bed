//! Testing many made-up outcomes, exactly as a run would.

use rayon::prelude::*;

use super::{Calibration, calibration::Replicate};
use crate::{
    engine::{Compute, Device, Hardware},
    error::Result,
    evidence::{Evidence, Geometries, Legacy, Taxa, TaxonTester, outcomes_at_once},
    inference::Lists,
    model::NullModel,
    monitor::Monitor,
    run::Analysis,
};

/// All that a run would find for a replicate.
pub(super) struct Tested<'a> {
    pub analysis: &'a Analysis,
    pub taxa: &'a Taxa,
    pub evidence: Evidence,
    pub lists: Lists,
}

impl Calibration<'_> {
    /// Draws and tests `count` replicates, and hands each to `receive` in some fixed order. Those that have the spectra
    /// of the real outcome on the `shared` study are tested together. The others are tested side by side.
    pub(super) fn test_replicates<T: Send + Sync>(
        &self,
        label: &'static str,
        shared: &Analysis,
        count: usize,
        draw: impl Fn(usize) -> Result<(T, Replicate)> + Sync,
        mut receive: impl FnMut(&T, Tested<'_>),
    ) -> Result<()> {
        let hardware = &self.setup.settings.hardware;
        let compute = Compute::new(hardware.clone(), Monitor::new(self.post.listener.as_deref()));
        let (monitor, geometries, mut legacy) = (&compute.monitor, Geometries::default(), Legacy::default());
        monitor.begin_whole(label);
        // On a GPU each would claim all the memory that is allowed.
        let abreast = if hardware.device == Device::Gpu { 1 } else { 2 * rayon::current_num_threads() };
        let on_cpu = Compute::new(Hardware { device: Device::Cpu, ..hardware.clone() }, Monitor::default());

        let draw_and_test = |index: usize| {
            let (label, replicate) = draw(index)?;
            if replicate.analysis.is_none() && NullModel::share_spectra(&self.null_models, &replicate.null_models) {
                return Ok((label, replicate, None));
            }
            let own = Geometries::default();
            let study =
                replicate.analysis.as_ref().map_or((shared, &self.taxa, &geometries), |its| (&its.0, &its.1, &own));
            let compute = if abreast == 1 { &compute } else { &on_cpu };
            let found = self.test_block(study, compute, &[&replicate.null_models], 0, &mut Legacy::default())?.pop();
            Ok((label, replicate, found))
        };
        let (block_size, mut done) = (outcomes_at_once(shared.study.feature_ids.len()), 0);
        for start in (0..count).step_by(block_size) {
            let (end, mut sharing) = (count.min(start + block_size), Vec::new());
            for first in (start..end).step_by(abreast) {
                let drawn = || (first..end.min(first + abreast)).into_par_iter().map(draw_and_test).collect();
                for (label, replicate, found) in monitor.part::<Vec<_>>(done..done, count, drawn)? {
                    let Some((evidence, lists)) = found else {
                        sharing.push((label, replicate.null_models));
                        continue;
                    };
                    let (analysis, taxa) =
                        replicate.analysis.as_ref().map_or((shared, &self.taxa), |its| (&its.0, &its.1));
                    receive(&label, Tested { analysis, taxa, evidence, lists });
                    done += 1;
                }
            }
            let outcomes: Vec<&[NullModel]> = sharing.iter().map(|(_, models)| &models[..]).collect();
            let test =
                || self.test_block((shared, &self.taxa, &geometries), &compute, &outcomes, count - end, &mut legacy);
            for ((label, _), (evidence, lists)) in sharing.iter().zip(monitor.part(done..end, count, test)?) {
                receive(label, Tested { analysis: shared, taxa: &self.taxa, evidence, lists });
            }
            done = end;
        }
        Ok(())
    }

    pub(super) fn lists(&self, taxa: &Taxa, geometries: &Geometries, models: &[NullModel]) -> Lists {
        Lists::new(&TaxonTester::new(taxa, &self.key.covariates, geometries).test(models), self.setup.settings.rule)
    }

    fn test_block(
        &self,
        (analysis, taxa, geometries): (&Analysis, &Taxa, &Geometries),
        compute: &Compute<'_>,
        outcomes: &[&[NullModel]],
        to_come: usize,
        legacy: &mut Legacy,
    ) -> Result<Vec<(Evidence, Lists)>> {
        let (settings, covariates) = (&self.setup.settings, &self.key.covariates);
        let evidence = analysis.tester(covariates, settings.method, compute).test(outcomes, to_come, legacy)?;
        let lists = outcomes.par_iter().map(|models| self.lists(taxa, geometries, models));
        Ok(evidence.into_par_iter().zip(lists).collect())
    }
}
