//! The model APIs that the proxy serves to an ACP agent, each under its usual variables.

use crate::error::{Error, Result};
use crate::format::study::terms::AgentSpec;
use crate::runner::agent::endpoint::Endpoint;
use crate::runner::agent::grants::{Grants, variable};
use crate::runner::proxy::{Provider, Proxy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Api {
    /// How the names of its models start.
    models: &'static str,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    model_variable: &'static str,
    default_url: Option<&'static str>,
    /// Whether its clients expect `/v1` in the base URL. The others add it themselves.
    is_versioned: bool,
}

pub const ANTHROPIC: Api = Api {
    models: "claude",
    key_variable: "ANTHROPIC_API_KEY",
    url_variable: "ANTHROPIC_BASE_URL",
    model_variable: "ANTHROPIC_MODEL",
    default_url: Some("https://api.anthropic.com"),
    is_versioned: false,
};
const GOOGLE: Api = Api {
    models: "gemini",
    key_variable: "GEMINI_API_KEY",
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    model_variable: "GEMINI_MODEL",
    default_url: Some("https://generativelanguage.googleapis.com"),
    is_versioned: false,
};
pub const OPENAI: Api = Api {
    models: "",
    key_variable: "OPENAI_API_KEY",
    url_variable: "OPENAI_BASE_URL",
    model_variable: "OPENAI_MODEL",
    default_url: Some("https://api.openai.com/v1"),
    is_versioned: true,
};
/// The provider that a user has set up for Copilot CLI itself.
pub const COPILOT: Api = Api {
    models: "",
    key_variable: "COPILOT_PROVIDER_API_KEY",
    url_variable: "COPILOT_PROVIDER_BASE_URL",
    model_variable: "COPILOT_MODEL",
    default_url: None,
    is_versioned: true,
};
/// In the order in which they are tried.
pub const USUAL: &[Api] = &[ANTHROPIC, GOOGLE, OPENAI];

/// One model's API, with the key that the proxy holds for it.
pub struct Served {
    pub api: Api,
    pub provider: Provider,
    pub endpoint: Option<Endpoint>,
}

impl Served {
    /// The first API that may have the model, and for which the user has set a key or an address.
    pub fn find(
        apis: &[Api],
        spec: &AgentSpec,
        model: &str,
        grants: &mut Grants,
    ) -> Result<Option<Self>> {
        let is_set =
            |api: &&Api| variable(api.key_variable).or(variable(api.url_variable)).is_some();
        let found = apis.iter().filter(|api| model.starts_with(api.models)).find(is_set);
        let Some(&api) = found.or(spec.base_url.as_ref().map(|_| &OPENAI)) else { return Ok(None) };
        let endpoint = Endpoint::find(spec, api.url_variable)?;
        let url = match &endpoint {
            Some(endpoint) if api.is_versioned && !api.speaks_anthropic() => endpoint.versioned(),
            Some(endpoint) => endpoint.url.trim_end_matches("/v1").to_owned(),
            None => api.default_url.map(String::from).ok_or_else(|| {
                Error::new(format!(
                    "{} is set, but not the address that it is for",
                    api.key_variable
                ))
                .help(format!("set {} too", api.url_variable))
            })?,
        };
        let key = grants.hold(&[api.key_variable]).map(|(_, key)| key);
        Ok(Some(Self { api, provider: Provider::new(&url, key), endpoint }))
    }

    /// The variables that lead a client of this API to the proxy.
    pub fn variables(&self, proxy: &Proxy, model: &str) -> [(&'static str, String); 3] {
        [
            (self.api.url_variable, proxy.url()),
            (self.api.key_variable, proxy.stand_in().to_owned()),
            (self.api.model_variable, model.to_owned()),
        ]
    }
}

impl Api {
    pub fn speaks_anthropic(self) -> bool {
        let chosen = variable("COPILOT_PROVIDER_TYPE").filter(|_| self == COPILOT);
        self == ANTHROPIC || chosen.is_some_and(|kind| kind == "anthropic")
    }
}
