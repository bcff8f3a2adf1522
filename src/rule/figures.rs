//! Numbers in words, spelt one way in sentences, the terminal, the README and HTML.

pub use crate::base::text::{dollars, significant};

use crate::base::text::trimmed;
use crate::format::trial::metric;
use crate::rule::decision::{Estimate, Scale};

/// Stands for a number that does not exist.
pub const NONE: &str = "n/a";

/// `+38.3 points`, `-35.9%` or `+6.05`.
pub fn change(scale: Scale, value: f64) -> String {
    let unit = if scale == Scale::Points { " points" } else { "" };
    format!("{}{unit}", signed(scale, value))
}

/// A change without its sign: `38.3 points`.
pub fn size(scale: Scale, value: f64) -> String {
    change(scale, value.abs()).trim_start_matches('+').to_owned()
}

/// `+38.3 points`, or `n/a`.
pub fn estimate(scale: Scale, effect: &Estimate) -> String {
    effect.estimate.map_or(NONE.into(), |estimate| change(scale, estimate))
}

/// `+23.6 to +53.1`, or `n/a`.
pub fn interval(scale: Scale, effect: &Estimate) -> String {
    let ends = |[low, high]: [f64; 2]| format!("{} to {}", signed(scale, low), signed(scale, high));
    effect.interval.map_or(NONE.into(), ends)
}

/// `95%` for a level of 0.05.
pub fn confidence(level: f64) -> String {
    let digits = (2.0 - (level * 100.0).log10().floor()).clamp(2.0, 13.0) as usize;
    format!("{}%", trimmed(100.0 - level * 100.0, digits))
}

/// `0.0023`, `<0.0001` or `n/a`, with more digits where rounding would carry it across `level`.
pub fn p_value(p: Option<f64>, level: f64) -> String {
    match p {
        None => NONE.into(),
        Some(p) if p < 1e-4 && level > 1e-4 => "<0.0001".into(),
        Some(p) => {
            let shown = significant(p, 2);
            if shown.parse().is_ok_and(|shown: f64| (shown < level) == (p < level)) {
                shown
            } else {
                p.to_string()
            }
        }
    }
}

/// `85%`. Only all or nothing reads as `100%` or `0%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent <= 0.5 => "<1%".into(),
        percent if (99.5..100.0).contains(&percent) => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// A simulated chance of admission, which is never a certainty.
pub fn power(chance: f64) -> String {
    percent(chance.min(0.999))
}

/// `42 s`, `3.5 min` or `1.2 h`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", significant(seconds, 2)),
        ..7200.0 => format!("{} min", significant(seconds / 60.0, 2)),
        _ => format!("{} h", significant(seconds / 3600.0, 2)),
    }
}

/// A metric's own value: `85%` for a rate, `$0.26` for a cost, or else `14.5`.
pub fn value(name: &str, scale: Scale, value: f64) -> String {
    match scale {
        Scale::Points => percent(value),
        _ if name == metric::COST_USD => dollars(Some(value)),
        _ => significant(value, 3),
    }
}

/// An end of an interval that is not zero never reads as zero.
fn signed(scale: Scale, value: f64) -> String {
    if value.is_infinite() {
        return "unbounded".into();
    }
    let number = match (scale, value.abs() * 100.0) {
        (Scale::Amount, _) => significant(value.abs(), 3),
        (_, hundredths) if (0.1..1e9).contains(&hundredths) => format!("{hundredths:.1}"),
        (_, hundredths) => significant(hundredths, 1),
    };
    let sign = match value {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{number}{}", if scale == Scale::Relative { "%" } else { "" })
}

/// `a`, `a and b`, or `a, b, c, d, e and 7 more`, each in backticks.
pub fn names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let mut items: Vec<String> =
        names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect();
    items.extend((names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN)));
    list(&items)
}

/// `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// Starts a sentence, with the model if there are several.
pub fn about(model: &str, among_several: bool, sentence: &str) -> String {
    if among_several {
        return format!("On {model}, {sentence}");
    }
    let mut letters = sentence.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_carries_its_sign_and_its_unit() {
        assert_eq!(change(Scale::Points, 0.383333), "+38.3 points");
        assert_eq!(change(Scale::Relative, -0.358527), "-35.9%");
        assert_eq!(change(Scale::Amount, -6.05), "-6.05");
        assert_eq!(change(Scale::Amount, 12500.4), "+12500");
        assert_eq!(change(Scale::Relative, f64::INFINITY), "unbounded");
    }

    #[test]
    fn rounding_never_hides_which_side_a_number_is_on() {
        assert_eq!(change(Scale::Relative, 0.000069), "+0.007%");
        assert_eq!(p_value(Some(0.0499), 0.05), "0.0499");
        assert_eq!(p_value(Some(0.0468), 0.05), "0.047");
        assert_eq!([0.0, 0.001, 0.999, 1.0].map(percent), ["0%", "<1%", ">99%", "100%"]);
        assert_eq!([0.05, 0.005, 0.00125].map(confidence), ["95%", "99.5%", "99.875%"]);
    }

    #[test]
    fn no_plan_promises_an_admission() {
        assert_eq!([0.0, 0.8, 1.0].map(power), ["0%", "80%", ">99%"]);
    }

    #[test]
    fn an_unknown_cost_is_not_zero() {
        assert_eq!([None, Some(0.0), Some(0.0042)].map(dollars), ["unknown", "$0.00", "$0.0042"]);
    }
}
