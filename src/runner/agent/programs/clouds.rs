//! The hosts of the clouds whose requests are signed, so that the agent must keep the credential.
//!
//! Each is named in full, since a cloud's domain also holds its customers' own servers.

use crate::runner::agent::grants::Grants;

fn first_set<'a>(grants: &'a Grants, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| grants.variables.get(*name)).map(|value| value.trim())
}

pub fn bedrock(grants: &Grants) -> Vec<String> {
    let region = first_set(grants, &["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1");
    let services = ["bedrock-runtime", "bedrock", "sts"];
    services.map(|service| format!("{service}.{region}.amazonaws.com")).into()
}

pub fn vertex(grants: &Grants) -> Vec<String> {
    let region = first_set(grants, &["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"]);
    let regional = region.map(|region| format!("{region}-aiplatform"));
    let services = ["aiplatform", "oauth2", "sts"].into_iter().chain(regional.as_deref());
    services.map(|service| format!("{service}.googleapis.com")).collect()
}

pub fn foundry(grants: &Grants) -> Vec<String> {
    let resource = first_set(grants, &["ANTHROPIC_FOUNDRY_RESOURCE"]);
    let own = resource.map(|resource| format!("{resource}.services.ai.azure.com"));
    own.into_iter().chain(["login.microsoftonline.com".into()]).collect()
}
