//! What task.toml lets the agent reach.

use toml::{Table, Value};

use crate::format::network::{Network, NetworkMode};

/// The setting under `[agent]`, or else the one under `[environment]`, as in Harbor. What cannot be read
/// stays closed and gets a line in `notes`, since a stored task must still open.
pub fn of_agent(file: &Table, notes: &mut Vec<String>) -> Network {
    let mut stated = ["agent", "environment"].into_iter().filter_map(|name| {
        Some(read(name, file.get(name)?, notes)).filter(|network| *network != Network::default())
    });
    stated.next().unwrap_or_default()
}

fn read(name: &str, table: &Value, notes: &mut Vec<String>) -> Network {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let stated = table.get("network_mode").map(|mode| {
        text(mode).parse().unwrap_or_else(|fault| {
            notes.push(format!("`{name}.network_mode` is not read: {fault}"));
            NetworkMode::Closed
        })
    });
    let older = table.get("allow_internet").and_then(Value::as_bool);
    let older =
        older.map(|is_open| if is_open { NetworkMode::Public } else { NetworkMode::Closed });
    let mut network = Network { network_mode: stated.or(older), hosts: Vec::new() };
    for key in ["hosts", "allowed_hosts"] {
        let Some(listed) = table.get(key) else { continue };
        for host in listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice) {
            match text(host).parse() {
                Ok(_) if network.network_mode == Some(NetworkMode::Closed) => {}
                Ok(host) => network.hosts.push(host),
                Err(fault) => notes.push(format!("`{name}.{key}` is not opened: {fault}")),
            }
        }
    }
    network
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> (Option<NetworkMode>, Vec<String>, usize) {
        let mut notes = Vec::new();
        let network = of_agent(&text.parse().unwrap(), &mut notes);
        (network.network_mode, network.hosts.iter().map(ToString::to_string).collect(), notes.len())
    }

    #[test]
    fn the_agents_own_setting_outranks_the_environments() {
        let open = "[environment]\nallow_internet = true\n[agent]\ntimeout_sec = 9\n";
        let listed = "network_mode = 'allowlist'\nallowed_hosts = ['pypi.org', '10.0.0.0/8']";
        assert_eq!(parsed(open), (Some(NetworkMode::Public), vec![], 0));
        assert_eq!(
            parsed(&format!("{open}{listed}")),
            (Some(NetworkMode::Allowlist), vec!["pypi.org".into()], 1)
        );
        assert_eq!(parsed("[agent]\nhosts = 'pypi.org'"), (None, vec!["pypi.org".into()], 0));
        assert_eq!(parsed(&format!("{open}network_mode = 'some'")).0, Some(NetworkMode::Closed));
    }
}
