//! The demands that a lock meets or fails by itself, whatever the base holds.

use crate::base::text::count;
use crate::format::policy::Demands;
use crate::format::study::Lock;
use crate::format::study::rule::{MinimumEffect, Primary, Unit};
use crate::format::study::terms::AgentKind;

/// The demands that a lock fails, each with its key in the policy.
pub fn unmet(demands: &Demands, lock: &Lock) -> Vec<(&'static str, String)> {
    let (rule, agent, tasks) = (&lock.terms.rule, &lock.terms.agent, lock.suite.tasks.len());
    let mut unmet = Vec::new();
    if let Some(least) = demands.tasks.filter(|least| tasks < *least) {
        unmet.push((
            "tasks",
            format!("the study has {}, and the policy demands {least}", count(tasks, "task")),
        ));
    }
    if let Some(most) = demands.alpha.filter(|most| rule.alpha > *most) {
        unmet.push(("alpha", format!("its alpha is {}, and the policy allows {most}", rule.alpha)));
    }
    if let Some(most) = demands.accuracy_margin.filter(|most| rule.accuracy_margin > *most) {
        unmet.push((
            "accuracy_margin",
            format!(
                "its accuracy margin is {}, and the policy allows {most}",
                rule.accuracy_margin
            ),
        ));
    }
    if demands.unit == Some(Unit::Task) && rule.unit != Unit::Task {
        unmet.push(("unit", "its unit is the block, and the policy demands the task".to_owned()));
    }
    if !demands.agents.is_empty() && !demands.agents.contains(&agent.kind()) {
        unmet.push((
            "agents",
            format!("the `{}` agent is not one that the policy lists", agent.kind()),
        ));
    }
    unmet.extend(
        demands
            .missing_models(&agent.models)
            .iter()
            .map(|model| ("models", format!("the study does not cover the model `{model}`"))),
    );
    if !demands.models.is_empty() && demands.agents.is_empty() && agent.kind() == AgentKind::Command
    {
        unmet.push((
            "models",
            "a `command` agent's model is only a label, and the policy does not list that agent"
                .to_owned(),
        ));
    }
    unmet
}

/// Why a primary's minimum effect is too small. A unit with no floor in the policy is refused,
/// since it would dodge the other floors.
pub fn too_small(demands: &Demands, primary: &Primary) -> Option<String> {
    if demands.minimum_effect.is_empty() {
        return None;
    }
    let (name, effect) = (&primary.metric, primary.minimum_effect);
    let comparable = |floor: &&MinimumEffect| match floor {
        MinimumEffect::Points(_) => primary.is_rate(),
        MinimumEffect::Percent(_) => effect.is_relative(),
        MinimumEffect::Amount(_) => !primary.is_rate() && !effect.is_relative(),
    };
    match demands.minimum_effect.iter().find(comparable) {
        Some(floor) if effect.size() >= floor.size() - 1e-12 => None,
        Some(floor) => Some(format!(
            "its minimum effect on `{name}` is {effect}, and the policy demands {floor}"
        )),
        None => Some(format!(
            "its minimum effect on `{name}`, {effect}, is in a unit that the policy does not give"
        )),
    }
}
