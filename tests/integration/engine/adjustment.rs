use phylopost::{Adjustment, PValue};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn adjust(method: Adjustment, p_values: &[f64]) -> Vec<f64> {
    method
        .apply(&p_values.iter().map(|&p| PValue::new(p)).collect::<Vec<_>>(), 0.05)
        .iter()
        .map(|q| q.value())
        .collect()
}

#[test]
#[rustfmt::skip]
fn every_method_gives_the_values_of_p_adjust_and_multtest() {
    let p = [0.0001, 0.0004, 0.0019, 0.0095, 0.0201, 0.0278, 0.0298, 0.0344, 0.0459, 0.324, 0.4262, 0.5719, 0.6528, 0.759, 1., 0.0278];
    let from_r = [
        (Adjustment::Bh, [0.0016, 0.0032, 0.01013333333, 0.038, 0.0596, 0.0596, 0.0596, 0.06115555556, 0.07344, 0.4712727273, 0.5682666667, 0.7038769231, 0.7460571429, 0.8096, 1., 0.0596]),
        (Adjustment::By, [0.005409166389, 0.01081833278, 0.0342580538, 0.1284677017, 0.201491448, 0.201491448, 0.201491448, 0.2067503598, 0.2482807373, 1., 1., 1., 1., 1., 1., 0.201491448]),
        (Adjustment::Holm, [0.0016, 0.006, 0.0266, 0.1235, 0.2412, 0.3058, 0.3058, 0.3058, 0.3213, 1., 1., 1., 1., 1., 1., 0.3058]),
        (Adjustment::Hochberg, [0.0016, 0.006, 0.0266, 0.1235, 0.2412, 0.2682, 0.2682, 0.2752, 0.3213, 1., 1., 1., 1., 1., 1., 0.2682]),
        (Adjustment::Hommel, [0.0016, 0.006, 0.0266, 0.095, 0.1608, 0.1946, 0.2086, 0.2408, 0.3213, 1., 1., 1., 1., 1., 1., 0.1946]),
        (Adjustment::Bonferroni, [0.0016, 0.0064, 0.0304, 0.152, 0.3216, 0.4448, 0.4768, 0.5504, 0.7344, 1., 1., 1., 1., 1., 1., 0.4448]),
        (Adjustment::Tsbh, [0.0012, 0.0024, 0.0076, 0.0285, 0.0447, 0.0447, 0.0447, 0.04586666667, 0.05508, 0.3534545455, 0.4262, 0.5279076923, 0.5595428571, 0.6072, 0.75, 0.0447]),
        (Adjustment::None, p),
    ];
    for (method, expected) in from_r {
        for (found, expected) in adjust(method, &p).into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-9, "{method:?}: {found} for {expected}");
        }
    }
}

#[test]
fn tsbh_is_not_zero_when_every_test_is_rejected() {
    assert!(adjust(Adjustment::Tsbh, &[1e-5, 1e-4, 1e-3]).iter().all(|&q| q >= 0.99e-5));
}

#[test]
fn hommel_is_closed_testing_with_simes() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..300 {
        let mut p: Vec<f64> =
            (0..rng.random_range(1..9)).map(|_| f64::from(rng.random_range(1..40)).powi(2) / 1600.0).collect();
        p.sort_by(f64::total_cmp);
        let simes = |subset: usize| {
            let members = p.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
            members
                .zip(1..)
                .map(|((_, p), rank)| p * f64::from(subset.count_ones()) / f64::from(rank))
                .fold(1.0, f64::min)
        };
        for (index, found) in adjust(Adjustment::Hommel, &p).into_iter().enumerate() {
            let expected = (0..1 << p.len()).filter(|subset| subset >> index & 1 == 1).map(simes).fold(0.0, f64::max);
            assert!((found - expected).abs() < 1e-12, "{p:?}");
        }
    }
}
