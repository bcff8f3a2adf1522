//! What a sandbox cannot do of all that sugarpill asks of one.

use crate::base::text::keywords;

keywords! {
    pub enum SandboxGap {
        Network = "network",
        OtherHosts = "other_hosts",
        Ports = "ports",
        HostName = "host_name",
        Limits = "limits",
        Variables = "variables",
        ListedHosts = "listed_hosts",
    }
}

impl SandboxGap {
    /// Completes "the sandbox cannot".
    pub fn words(self) -> &'static str {
        match self {
            Self::Network => "keep an agent from the network",
            Self::OtherHosts => "close an open port's number on other hosts",
            Self::Ports => "give a run its own ports",
            Self::HostName => "hide the machine's name",
            Self::Limits => "limit a run's processes and memory",
            Self::ListedHosts => "open single hosts to a container",
            Self::Variables => "hide the variables of your other programs",
        }
    }
}
