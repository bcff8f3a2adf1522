//! The claim's metrics, and the keys of the rule that judges them.

use std::collections::BTreeMap;

use super::Resolver;
use crate::base::text;
use crate::error::Result;
use crate::format::study::Terms;
use crate::format::study::form::{Form, ScopeForm};
use crate::format::study::rule::{self, Primary, Rule, Unit};
use crate::format::study::terms::Scope;
use crate::format::trial::metric;
use crate::format::versions::Version;

impl Resolver<'_> {
    pub(super) fn rule(&self, version: Version, form: &Form) -> Result<Rule> {
        let mut primary: Vec<Primary> = Vec::new();
        for (index, entry) in form.primary.0.iter().enumerate() {
            let (index, name) = (index.to_string(), metric_name(&entry.metric));
            let keys = |key| ["primary", index.as_str(), key];
            self.require(
                !name.is_empty(),
                &keys("metric"),
                "the metric has no name",
                text::suggest("", &metric::BUILT_IN),
            )?;
            self.require(
                name != metric::ACTIVATED,
                &keys("metric"),
                "`activated` cannot be primary: loading a skill is not a benefit",
                "list it under `secondary`",
            )?;
            self.require(
                primary.iter().all(|earlier| earlier.metric != name),
                &keys("metric"),
                format!("`{name}` is primary twice"),
                "keep one",
            )?;
            let judged = form.judge.as_ref().is_some_and(|judge| judge.preference.is_some());
            self.require(
                name != metric::PREFERENCE || judged,
                &keys("metric"),
                "`preference` needs a judge",
                "add `judge:` with an `agent` and a `preference` question",
            )?;
            let checked = Primary::new(&name, entry.direction, entry.minimum_effect, entry.among);
            primary.push(checked.map_err(|error| self.0.blame(&keys("minimum_effect"), error))?);
        }
        self.require(
            !primary.is_empty(),
            &["primary"],
            "there is no primary metric",
            "add one, with `metric`, `direction` and `minimum_effect`",
        )?;
        let looks = form.looks.unwrap_or(version.default_looks);
        let most = Terms::most_looks(version, form.trials);
        self.require(
            (1..=most).contains(&looks),
            &["looks"],
            format!("a study cannot take {looks} looks"),
            format!("use at least 1 and at most {most}"),
        )?;
        Ok(Rule {
            primary,
            secondary: form.secondary.0.iter().map(|entry| metric_name(&entry.0.metric)).collect(),
            alpha: rule::check_alpha(form.alpha.unwrap_or(rule::DEFAULT_ALPHA))
                .map_err(|error| self.0.blame(&["alpha"], error))?,
            accuracy_margin: form.accuracy_margin.unwrap_or(version.default_accuracy_margin),
            looks,
            unit: form.unit.unwrap_or(Unit::Block),
        })
    }

    pub(super) fn scopes(&self, form: &Form) -> Result<BTreeMap<String, Scope>> {
        let primary = form
            .primary
            .0
            .iter()
            .enumerate()
            .map(|(index, entry)| ("primary", index, entry.scope()));
        let secondary = form
            .secondary
            .0
            .iter()
            .enumerate()
            .map(|(index, entry)| ("secondary", index, entry.0.clone()));
        let mut scopes = BTreeMap::new();
        for (list, index, ScopeForm { metric: name, include, exclude }) in primary.chain(secondary)
        {
            let (name, scope) =
                (metric_name(&name), Scope { include: include.0, exclude: exclude.0 });
            if scope == Scope::default() {
                continue;
            }
            let keys = [list, &index.to_string()];
            let counts_files =
                [metric::LINES_ADDED, metric::FILES_CREATED].contains(&name.as_str());
            self.require(
                counts_files,
                &keys,
                format!("`{name}` takes no `include` or `exclude`"),
                "only `lines_added` and `files_created` do",
            )?;
            scope.matcher().map(drop).map_err(|error| self.0.blame(&keys, error))?;
            self.require(
                !scopes.contains_key(&name),
                &keys,
                format!("`{name}` has two sets of globs"),
                "keep one",
            )?;
            scopes.insert(name, scope);
        }
        Ok(scopes)
    }
}

/// A built-in metric in any spelling, or a grader's own exactly as typed.
fn metric_name(typed: &str) -> String {
    let plain = typed.trim().to_lowercase().replace([' ', '-'], "_");
    if metric::BUILT_IN.contains(&plain.as_str()) { plain } else { typed.trim().to_owned() }
}
