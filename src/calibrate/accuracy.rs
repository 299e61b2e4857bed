//! How well p-values tell causal features from the others.

use serde::Serialize;

use crate::{
    data::Feature,
    inference::Rule,
    numeric::{Adjustment, PValue},
};

/// Means over replicates, by the paper's definitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The share of the causal features with p below alpha.
    pub true_positive_rate: f64,
    /// The same share of the others.
    pub false_positive_rate: f64,
    /// The harmonic mean of the true positive rate and one less the false positive rate.
    pub pseudo_f: f64,
    /// The area under the ROC curve whose two rates are averaged at each threshold of the q-value.
    pub auc: f64,
    /// The share of the causal features with q below alpha.
    pub power: f64,
    /// The share of the features with q below alpha that are not causal.
    pub false_discovery_rate: f64,
}

/// Gathers the [`Accuracy`] of replicates whose truth is known.
///
/// ```
/// use phylopost::{AccuracyTally, Adjustment, PValue};
///
/// let mut tally = AccuracyTally::new(Adjustment::None, 0.05);
/// let tests = [(Some(0.01), true), (Some(0.2), true), (Some(0.1), false), (None, false)];
/// tally.add(tests.map(|(p_value, is_causal)| (p_value.map(PValue::new), is_causal)));
/// let accuracy = tally.accuracy();
/// assert_eq!((accuracy.true_positive_rate, accuracy.false_positive_rate, accuracy.auc), (0.5, 0.0, 0.75));
/// ```
#[derive(Clone, Debug)]
pub struct AccuracyTally {
    rule: Rule,
    replicates: Vec<Accuracy>,
    /// Each distinct ln q of each replicate, with the shares of its other and its causal features that have it.
    steps: Vec<(f32, [f32; 2])>,
}

impl AccuracyTally {
    /// Each replicate's q-values come from this `adjustment`. The paper's is [`Adjustment::Tsbh`].
    pub fn new(adjustment: Adjustment, alpha: f64) -> Self {
        Self { rule: Rule { adjustment, alpha }, replicates: Vec::new(), steps: Vec::new() }
    }

    /// Adds one replicate: each feature's p-value, if it has one, and whether it is causal.
    pub fn add(&mut self, features: impl IntoIterator<Item = (Option<PValue>, bool)>) {
        let features: Vec<_> = features.into_iter().collect();
        let adjusted = self.rule.apply(&features.iter().map(|&(p_value, _)| p_value).collect::<Vec<_>>());
        let [mut sizes, mut positives, mut discoveries] = [[0.0_f64; 2]; 3];
        let mut ranked = Vec::with_capacity(features.len());
        for (feature, (p_value, is_causal)) in (0..).map(Feature::new).zip(features) {
            let (q_value, class) = (adjusted.q_value(feature), usize::from(is_causal));
            sizes[class] += 1.0;
            positives[class] += f64::from(p_value.is_some_and(|p_value| self.rule.accepts(p_value)));
            discoveries[class] += f64::from(adjusted.is_hit(feature));
            ranked.push((q_value.map_or(0.0, PValue::ln) as f32, class));
        }
        let sizes = sizes.map(|size| size.max(1.0));
        ranked.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        for ties in ranked.chunk_by(|left, right| left.0 == right.0) {
            let share = |class: usize| ties.iter().filter(|tie| tie.1 == class).count() as f32 / sizes[class] as f32;
            self.steps.push((ties[0].0, [share(0), share(1)]));
        }
        let (found, spared) = (positives[1] / sizes[1], 1.0 - positives[0] / sizes[0]);
        self.replicates.push(Accuracy {
            true_positive_rate: found,
            false_positive_rate: 1.0 - spared,
            pseudo_f: 2.0 * found * spared / (found + spared).max(f64::MIN_POSITIVE),
            auc: f64::NAN,
            power: discoveries[1] / sizes[1],
            false_discovery_rate: discoveries[0] / (discoveries[0] + discoveries[1]).max(1.0),
        });
    }

    /// The means over the replicates so far, which are NaN if there is none.
    pub fn accuracy(&self) -> Accuracy {
        let count = self.replicates.len() as f64;
        let mean = |part: fn(&Accuracy) -> f64| self.replicates.iter().map(part).sum::<f64>() / count;
        let mut steps = self.steps.clone();
        steps.sort_by(|left, right| left.0.total_cmp(&right.0));
        let (mut area, mut height) = (0.0, 0.0);
        for ties in steps.chunk_by(|left, right| left.0 == right.0) {
            let [across, up] = [0, 1].map(|class| ties.iter().map(|tie| f64::from(tie.1[class])).sum::<f64>());
            area += across * (height + 0.5 * up);
            height += up;
        }
        Accuracy {
            true_positive_rate: mean(|replicate| replicate.true_positive_rate),
            false_positive_rate: mean(|replicate| replicate.false_positive_rate),
            pseudo_f: mean(|replicate| replicate.pseudo_f),
            auc: area / (count * count),
            power: mean(|replicate| replicate.power),
            false_discovery_rate: mean(|replicate| replicate.false_discovery_rate),
        }
    }
}
