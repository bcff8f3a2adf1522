//! The agent's only way out of its sandbox.
//!
//! Each run has its own proxy. It puts the key into requests for the model, counts what they use, and
//! opens connections to the listed hosts. It lives in sugarpill's own threads, so it ends with sugarpill.

mod answer;
mod dialect;
mod gateway;
mod ledger;
mod meter;
mod provider;
mod reply;
mod screen;
mod server;
#[cfg(test)]
mod tests;
mod tunnel;

pub use gateway::{Gateway, Limits};
pub use ledger::{Account, Allowance};
pub use provider::Provider;
pub use reply::seconds_to_wait;
pub use screen::is_alias;

use std::sync::Arc;

use crate::error::Result;
use crate::format::network::{Host, Network};
use crate::format::transcript::{Ending, Summary};
use crate::runner::sandbox::{Process, Route, Sandbox};
use server::Server;
use tunnel::Tunnels;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub struct Proxy {
    server: Arc<Server>,
    route: Route,
}

impl Proxy {
    /// Starts listening. With no `gateway`, the agent holds its own credential and only hosts are served.
    pub fn start(sandbox: &Sandbox, network: Network, gateway: Option<Gateway>) -> Result<Self> {
        let server = Arc::new(Server::new(gateway.map(Arc::new), Tunnels::new(network)));
        let serving = server.clone();
        let route = sandbox.route(move |socket| serving.accept(socket.into()))?;
        Ok(Self { server, route })
    }

    /// What the agent is given in place of the provider's base URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.route.address())
    }

    /// What the agent is given in place of the key.
    pub fn stand_in(&self) -> &str {
        self.gateway().map_or("", |gateway| gateway.stand_in())
    }

    pub fn gateway(&self) -> Option<&Arc<Gateway>> {
        self.server.gateway.as_ref()
    }

    /// Lets a process reach this proxy and whatever else the network allows.
    pub fn connect(&self, process: Process) -> Process {
        let network = self.server.tunnels.network();
        let process = process.through(&self.route);
        let mut direct = format!("{LOOPBACK},{}", self.route.address().ip());
        if network.is_public() {
            // The study may pass on the user's own proxy, which must not get requests for ours.
            direct.extend(std::env::var("NO_PROXY").map(|theirs| format!(",{theirs}")));
            return process.network(true).envs([("NO_PROXY", &direct), ("no_proxy", &direct)]);
        }
        let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        process
            .local_ports(network.hosts.iter().filter_map(Host::local_port))
            .envs(names.map(|name| (name, self.url())))
            .envs([("NO_PROXY", &direct), ("no_proxy", &direct)])
            .env("NODE_USE_ENV_PROXY", "1")
    }

    /// Whether a limit has ended the run, so that no more requests will be answered.
    pub fn has_stopped(&self) -> bool {
        self.gateway().is_some_and(|gateway| gateway.has_stopped())
    }

    /// Writes what the proxy has seen so far over the program's own account of the run.
    pub fn settle(&self, summary: &mut Summary) {
        if let Some(gateway) = self.gateway() {
            gateway.settle(summary);
        }
        summary.blocked_hosts = self.server.tunnels.blocked();
        // A failure with no work done is often for want of a host, such as a `command` agent's model.
        if let Ending::Void { detail, .. } | Ending::Crashed { detail } = &mut summary.ending
            && !summary.blocked_hosts.is_empty()
        {
            *detail += &format!(" (not in `agent.hosts`: {})", summary.blocked_hosts.join(", "));
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(gateway) = self.gateway() {
            gateway.close();
        }
    }
}

/// Adds to a list that goes into the run's log, unless it is there or the list is long.
fn note_once(list: &mut Vec<String>, entry: String) {
    const MOST_ENTRIES: usize = 20;
    if list.len() < MOST_ENTRIES && !list.contains(&entry) {
        list.push(entry);
    }
}
