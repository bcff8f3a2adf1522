//! Making a rule where there is no pre-registration to read it from.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary, Rule};
use crate::format::trial::metric;
use crate::rule::decision::usual_rule;

const USUAL_MINIMUM: MinimumEffect = MinimumEffect::Points(15.0);

/// The rule without the secondary metrics that it already reports.
pub fn without_repeats(mut rule: Rule) -> Rule {
    let mut seen: BTreeSet<String> =
        rule.primary.iter().map(|primary| primary.metric.clone()).collect();
    rule.secondary.retain(|name| seen.insert(name.clone()));
    rule
}

/// A claim as flags give it. Each list has an item for each metric, one for them all, or none.
pub struct Claims<'a> {
    pub metrics: &'a [String],
    pub directions: &'a [Direction],
    pub minimum_effects: &'a [MinimumEffect],
    pub among: &'a [Among],
}

impl Claims<'_> {
    pub fn rule(&self) -> Result<Rule> {
        self.primaries().map(usual_rule)
    }

    fn primaries(&self) -> Result<Vec<Primary>> {
        if self.metrics.is_empty() {
            return Ok(vec![self.primary(0, metric::PASS)?]);
        }
        self.metrics.iter().enumerate().map(|(index, name)| self.primary(index, name)).collect()
    }

    fn primary(&self, index: usize, name: &str) -> Result<Primary> {
        if self.metrics[..index].iter().any(|earlier| earlier == name) {
            return Err(Error::new(format!("`--metric {name}` is given twice")).help("keep one"));
        }
        if name == metric::ACTIVATED {
            return Err(Error::new(
                "`activated` cannot be primary: loading a skill is not a benefit",
            )
            .help("give it to `--secondary`"));
        }
        let is_usual = [metric::PASS, metric::SCORE].contains(&name);
        let direction = self
            .pick(self.directions, index, "direction")?
            .or(is_usual.then_some(Direction::Increase));
        let minimum = self
            .pick(self.minimum_effects, index, "minimum-effect")?
            .or(is_usual.then_some(USUAL_MINIMUM));
        let (direction, minimum) = direction.zip(minimum).ok_or_else(|| {
            Error::new(format!("`{name}` needs a direction and a minimum effect"))
                .help("say what would count as a success, as in `--direction decrease --minimum-effect 10%`")
        })?;
        Primary::new(name, direction, minimum, self.pick(self.among, index, "among")?)
    }

    fn pick<T: Copy>(&self, given: &[T], index: usize, flag: &str) -> Result<Option<T>> {
        match given {
            [] | [_] => Ok(given.first().copied()),
            _ if given.len() == self.metrics.len() => Ok(Some(given[index])),
            _ => Err(Error::new(format!("`--{flag}` is given {} times", given.len()))
                .help("give it once, or once for each `--metric`")),
        }
    }
}
