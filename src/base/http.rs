//! The one HTTP client, which trusts the system's roots so that it works behind a company proxy.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

/// A client that hands back error statuses as responses, since their bodies say what went wrong.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds in a fraction of aws-lc's time"
)]
pub fn client() -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(20)))
        .user_agent(concat!("sugarpill/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}
