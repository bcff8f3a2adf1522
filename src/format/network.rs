//! What an agent may reach besides its model.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::files;
use crate::base::text::keywords;

const WEB_PORTS: [u16; 2] = [80, 443];

keywords! {
    /// Harbor's names for how much of the network is open.
    pub enum NetworkMode {
        Public = "public",
        Closed = "no-network",
        Allowlist = "allowlist",
    }
}

/// What a claim or a task opens. By default that is nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network_mode: Option<NetworkMode>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
}

impl Network {
    /// This claim's network on one task. The hosts add up, and a task that states a mode keeps it.
    pub fn on_task(&self, task: &Self) -> Self {
        Self {
            network_mode: task.network_mode.or(self.network_mode),
            hosts: [&self.hosts[..], &task.hosts].concat(),
        }
    }

    pub fn is_public(&self) -> bool {
        self.network_mode == Some(NetworkMode::Public)
    }

    pub fn allows(&self, name: &str, port: u16) -> bool {
        self.hosts.iter().any(|host| host.matches(name, port))
    }
}

/// A name or an address, or all names below `*.`. With no port it stands for 80 and 443.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    /// The host that a connection asked for, as it would be listed.
    pub fn asked_for(name: &str, port: u16) -> Self {
        let needs_port = !WEB_PORTS.contains(&port) || is_loopback(name);
        Self { name: plain(name), port: needs_port.then_some(port) }
    }

    /// The host of an HTTP address.
    pub fn of_url(url: &str) -> Option<Self> {
        let uri: ureq::http::Uri = url.trim().parse().ok()?;
        let usual = match uri.scheme_str()? {
            "http" => 80,
            "https" => 443,
            _ => return None,
        };
        Some(Self::asked_for(uri.host()?, uri.port_u16().unwrap_or(usual)))
    }

    /// Its port, if it is a service of this machine.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| is_loopback(&self.name))
    }

    fn matches(&self, name: &str, port: u16) -> bool {
        let name = plain(name);
        let is_named = match self.name.strip_prefix('*') {
            Some(domain) => name.ends_with(domain),
            None => name == self.name || is_loopback(&name) && is_loopback(&self.name),
        };
        is_named && self.port.map_or(WEB_PORTS.contains(&port), |own| own == port)
    }
}

fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

/// The address that a URL's host spells out, if it is not a name.
pub fn literal_address(name: &str) -> Option<IpAddr> {
    name.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

pub fn is_loopback(name: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].contains(&plain(name).as_str())
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let refuse = |fix: &str| Err(format!("`{text}` is not a host; {fix}"));
        if let Some(host) = Self::of_url(text) {
            return refuse(&format!("write `{host}`"));
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => match port.parse() {
                Ok(port @ 1..) => (plain(name), Some(port)),
                _ => return refuse("write a port from 1 to 65535 after the colon"),
            },
            None => (plain(text), None),
        };
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let is_name = name.strip_prefix("*.").unwrap_or(&name).split('.').all(is_label);
        let is_v6 = name.starts_with('[') && literal_address(&name).is_some();
        if !is_name && !is_v6 {
            return refuse("write it as in `pypi.org`, `*.example.com` or `localhost:11434`");
        }
        if is_loopback(&name) && port.is_none() {
            return refuse(&format!("name its port too, as in `{name}:11434`"));
        }
        Ok(Self { name, port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl Serialize for Host {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Host {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        files::yaml::from_scalar(from)
    }
}

impl schemars::JsonSchema for Host {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Host".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_opens_its_own_name_and_ports_alone() {
        let hosts = ["PyPI.org", "*.example.com", "db.test:5432", "localhost:11434"];
        let hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
        let network = Network { network_mode: None, hosts };
        let open = [("pypi.org.", 443), ("a.b.example.com", 80), ("127.0.0.1", 11434)];
        let closed = [
            ("pypi.org", 22),
            ("x.pypi.org", 443),
            ("example.com", 443),
            ("myexample.com", 443),
            ("db.test", 443),
            ("localhost", 80),
        ];
        assert!(open.iter().all(|(name, port)| network.allows(name, *port)));
        for (name, port) in closed {
            assert!(!network.allows(name, port), "{name}:{port}");
        }
    }

    #[test]
    fn what_is_not_a_host_is_refused_with_the_fix() {
        let fault = |text: &str| text.parse::<Host>().unwrap_err();
        assert!(fault("https://pypi.org/simple").ends_with("write `pypi.org`"));
        assert!(fault("localhost").ends_with("`localhost:11434`"));
        for text in ["", "*", "a b", "10.0.0.0/8", "a.*.com", "pypi.org:0", "pypi.org:web"] {
            assert!(fault(text).contains("is not a host"), "{text}");
        }
    }

    #[test]
    fn a_task_that_states_a_mode_keeps_it() {
        let stating = |mode| Network { network_mode: mode, hosts: Vec::new() };
        let public = stating(Some(NetworkMode::Public));
        assert!(public.on_task(&stating(None)).is_public());
        assert!(stating(None).on_task(&public).is_public());
        assert!(!public.on_task(&stating(Some(NetworkMode::Closed))).is_public());
    }
}
