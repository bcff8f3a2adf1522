//! The skills that the policy lets in without a receipt.

use super::{SkillStanding, SurveyedSkill};

/// Each by its name in the policy.
#[derive(Default)]
pub struct Exempt {
    /// With the waiver's reason.
    pub waived: Vec<(String, String)>,
    pub untested: Vec<String>,
}

impl Exempt {
    pub fn of(skills: &[SurveyedSkill]) -> Self {
        let mut exempt = Self::default();
        for SurveyedSkill { gated, standing, .. } in skills {
            match standing {
                SkillStanding::Waived { reason } => {
                    exempt.waived.push((gated.name.clone(), reason.clone()))
                }
                SkillStanding::Untested => exempt.untested.push(gated.name.clone()),
                _ => {}
            }
        }
        exempt
    }
}
