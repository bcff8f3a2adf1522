//! What the judges said, kept whole so that `verify` needs no model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::text::keywords;
use crate::format::trial::Block;

/// `judge.json`: every judge's answer on every assertion of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub version: u32,
    pub judgements: Vec<Judgement>,
    /// Why the judging could not finish, which leaves the run ungraded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<String>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub judge: String,
    pub assertion: String,
    pub holds: bool,
    pub reply: String,
}

impl Judged {
    /// Each assertion with its judges' answers, in the order they were asked.
    pub fn votes(&self) -> Vec<(&str, Vec<bool>)> {
        let groups = self.judgements.chunk_by(|a, b| a.assertion == b.assertion);
        groups
            .map(|group| {
                (group[0].assertion.as_str(), group.iter().map(|vote| vote.holds).collect())
            })
            .collect()
    }
}

keywords! {
    pub enum Choice {
        First = "first",
        Second = "second",
        Tie = "tie",
    }
}

/// One judge's choice between the work of two arms, shown in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    pub judge: String,
    pub first: String,
    pub second: String,
    pub choice: Choice,
    /// Empty for a private suite.
    pub reply: String,
}

/// Every pair of one block's deciding arms, in both orders, by every judge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    pub block: Block,
    pub rankings: Vec<Ranking>,
    pub cost_usd: Option<f64>,
}

impl Ranked {
    /// The share of its rankings that an arm won, a tie counting half. A judge that always picks
    /// the same position thus gives every arm 0.5.
    pub fn preference(&self, arm: &str) -> Option<f64> {
        let points: Vec<f64> = self
            .rankings
            .iter()
            .filter(|ranking| ranking.first == arm || ranking.second == arm)
            .map(|ranking| match ranking.choice {
                Choice::Tie => 0.5,
                choice => f64::from((choice == Choice::First) == (ranking.first == arm)),
            })
            .collect();
        (!points.is_empty()).then(|| points.iter().sum::<f64>() / points.len() as f64)
    }

    pub fn agreement(&self) -> Option<f64> {
        let mut choices: BTreeMap<_, Vec<Choice>> = BTreeMap::new();
        for ranking in &self.rankings {
            choices.entry((&ranking.first, &ranking.second)).or_default().push(ranking.choice);
        }
        agreement(choices.values())
    }
}

/// The share of questions on which several judges all gave the same answer.
pub(super) fn agreement<'a, T: PartialEq + 'a>(
    questions: impl Iterator<Item = &'a Vec<T>>,
) -> Option<f64> {
    let unanimous: Vec<bool> = questions
        .filter(|answers| answers.len() > 1)
        .map(|answers| answers.iter().all(|answer| *answer == answers[0]))
        .collect();
    (!unanimous.is_empty())
        .then(|| unanimous.iter().filter(|all| **all).count() as f64 / unanimous.len() as f64)
}
