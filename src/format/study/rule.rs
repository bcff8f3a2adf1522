//! The part of a claim that decides the verdict.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::files::yaml;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::trial::metric;

pub const DEFAULT_ALPHA: f64 = 0.05;

keywords! {
    pub enum Direction {
        Increase = "increase",
        Decrease = "decrease",
    }
}

keywords! {
    /// What counts as one observation.
    pub enum Unit {
        /// The verdict speaks of the registered tasks.
        Block = "block",
        /// The verdict speaks of tasks like them.
        Task = "task",
    }
}

keywords! {
    /// The blocks that a comparison uses.
    pub enum Among {
        All = "all",
        /// Those in which both runs passed.
        Passed = "passed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// All must be met. Never empty.
    pub primary: Vec<Primary>,
    pub secondary: Vec<String>,
    /// Two-sided, before it is halved for each earlier attempt.
    pub alpha: f64,
    pub accuracy_margin: Margin,
    pub looks: u32,
    pub unit: Unit,
}

impl Rule {
    /// Whether all that it claims is a rise of `pass` or `score`.
    pub fn raises_passes(&self) -> bool {
        self.primary.iter().all(|primary| {
            primary.direction == Direction::Increase
                && [metric::PASS, metric::SCORE].contains(&primary.metric.as_str())
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Primary {
    pub metric: String,
    pub direction: Direction,
    pub minimum_effect: MinimumEffect,
    pub among: Among,
}

impl Primary {
    /// Checks that the minimum suits the metric, and fills in `among`.
    pub fn new(
        metric: &str,
        direction: Direction,
        minimum_effect: MinimumEffect,
        among: Option<Among>,
    ) -> Result<Self> {
        let rate = metric::is_rate(metric);
        match minimum_effect {
            MinimumEffect::Percent(size) if rate => {
                let (from, sign) =
                    (60.0, if direction == Direction::Increase { 1.0 } else { -1.0 });
                let (absolute, relative) = (from + sign * size, from + sign * size * from / 100.0);
                let points = (relative - from).abs();
                return Err(Error::new(format!("`{size}%` is ambiguous for the rate `{metric}`"))
                    .help(format!(
                        "write `{size} points` for {from}% to {absolute:.0}%; \
                     a relative {size}% is {from}% to {relative:.0}%, which is `{points:.0} points`"
                    )));
            }
            MinimumEffect::Points(size) if !rate && metric::BUILT_IN.contains(&metric) => {
                return Err(Error::new(format!("`{metric}` is not a rate, so it has no points"))
                    .help(format!("write `{size}%` for a relative change, or `{size}` in the metric's own unit")));
            }
            MinimumEffect::Amount(size) if rate && size > 1.0 => {
                return Err(Error::new(format!(
                    "the rate `{metric}` lies between 0 and 1, so it cannot change by {size}"
                ))
                .help(format!("write `{size} points`")));
            }
            _ => {}
        }
        let mut primary =
            Self { metric: metric.to_owned(), direction, minimum_effect, among: Among::All };
        // Giving up early also saves lines, so a saving counts only where both runs passed.
        let saving = direction == Direction::Decrease && !primary.is_rate();
        primary.among = among.unwrap_or(if saving { Among::Passed } else { Among::All });
        if metric == metric::PASS && primary.among == Among::Passed {
            return Err(Error::new("`pass` cannot differ among runs that passed")
                .help("use `all` for `among`"));
        }
        Ok(primary)
    }

    pub fn is_rate(&self) -> bool {
        metric::is_rate(&self.metric) || matches!(self.minimum_effect, MinimumEffect::Points(_))
    }
}

pub fn check_alpha(alpha: f64) -> Result<f64> {
    if (1e-6..=0.5).contains(&alpha) {
        return Ok(alpha);
    }
    Err(Error::new(format!("an alpha of {alpha} is not between 0.000001 and 0.5"))
        .help("write `0.05` for a 95% interval"))
}

/// The least change worth admitting, holding the number as it was written. Always above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MinimumEffect {
    /// `15 points`: percentage points of a rate.
    Points(f64),
    /// `10%`: relative to the control.
    Percent(f64),
    /// A bare number, in the metric's own unit.
    Amount(f64),
}

impl MinimumEffect {
    /// On the scale of an estimate: 15 points is 0.15, and 10% is 0.1.
    pub fn size(self) -> f64 {
        match self {
            Self::Points(size) | Self::Percent(size) => size / 100.0,
            Self::Amount(size) => size,
        }
    }

    pub fn is_relative(self) -> bool {
        matches!(self, Self::Percent(_))
    }

    /// Reads the number and its unit, whatever the number's sign.
    fn with_unit(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase().replace('\u{2212}', "-");
        let (number, unit) = text.split_at(text.find(['%', 'p']).unwrap_or(text.len()));
        let size = number.trim().parse().ok().filter(|size: &f64| size.is_finite())?;
        match unit {
            "" => Some(Self::Amount(size)),
            "%" | "percent" | "per cent" => Some(Self::Percent(size)),
            "points" | "point" | "pp" | "pt" | "pts" | "percentage points" | "percentage point" => {
                Some(Self::Points(size))
            }
            _ => None,
        }
    }
}

impl FromStr for MinimumEffect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Self::with_unit(text) {
            None => Err(format!(
                "`{text}` is not a minimum effect; write `15 points`, `10%` or a bare number such as `2.5`"
            )),
            Some(effect) if effect.size() <= 0.0 => Err(format!(
                "a minimum effect of `{text}` is not above zero; give its size, and let the direction give its sign"
            )),
            Some(Self::Points(size)) if size > 100.0 => {
                Err(format!("no rate can change by `{text}`; use at most 100 points"))
            }
            Some(effect) => Ok(effect),
        }
    }
}

impl fmt::Display for MinimumEffect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Points(size) => write!(f, "{size} points"),
            Self::Percent(size) => write!(f, "{size}%"),
            Self::Amount(size) => write!(f, "{size}"),
        }
    }
}

/// How far the pass rate may fall, in points from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Margin(pub(in crate::format) f64);

impl Margin {
    /// On the scale of an estimate: 10 points is 0.1.
    pub fn size(self) -> f64 {
        self.0 / 100.0
    }
}

impl FromStr for Margin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match MinimumEffect::with_unit(text) {
            Some(MinimumEffect::Points(points)) if (0.0..=100.0).contains(&points) => {
                Ok(Self(points))
            }
            Some(MinimumEffect::Amount(share)) if (0.0..1.0).contains(&share) => {
                Ok(Self((share * 1e8).round() / 1e6))
            }
            _ => Err(format!(
                "`{text}` is not an accuracy margin; write it in points from 0 to 100, as in `10 points`"
            )),
        }
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} points", self.0)
    }
}

/// Stores a type as the text that people write for it.
macro_rules! stored_as_text {
    ($name:ident) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                yaml::from_scalar(from)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["string", "number"], "examples": ["10 points"]})
            }
        }
    };
}

stored_as_text!(MinimumEffect);
stored_as_text!(Margin);
