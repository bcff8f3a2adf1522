//! Seeded draws for simulations. No verdict depends on one.

use std::f64::consts::TAU;

use crate::base::rng::Rng;

/// A standard normal draw, by Box and Muller's transform.
pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.fraction()).ln()).sqrt() * (TAU * rng.fraction()).cos()
}

/// A draw from Student's t with three degrees of freedom.
pub fn heavy_tailed(rng: &mut Rng) -> f64 {
    let squares: f64 = (0..3).map(|_| normal(rng).powi(2)).sum();
    normal(rng) / (squares / 3.0).sqrt()
}
