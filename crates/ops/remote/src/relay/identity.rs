//! The relay's certificate and key.

use std::path::Path;
use std::sync::Arc;

use hsx_protocol::{Error, ErrorCode, Result};
use hsx_routes::Fingerprint;
use hsx_support::files;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

const FILE_NAME: &str = "identity.pem";

pub struct Identity {
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
}

fn failed(why: impl std::fmt::Display) -> Error {
    ErrorCode::StoreFailed.because(why)
}

impl Identity {
    /// It is made once, as every client's address holds its fingerprint.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let _turn = files::take_turn(&path).map_err(failed)?;
        if !path.exists() {
            let made = rcgen::generate_simple_self_signed(["hsx-relay".into()]).map_err(failed)?;
            let text = made.cert.pem() + &made.signing_key.serialize_pem();
            files::write_private(&path, text.as_bytes()).map_err(failed)?;
        }
        let text = files::read_text(&path).map_err(failed)?;
        let damaged = |why| {
            failed(format!(
                "{} holds no certificate and key ({why}); without the file, the relay makes new ones, and has a new address",
                path.display()
            ))
        };
        Ok(Self {
            certificate: CertificateDer::from_pem_slice(text.as_bytes()).map_err(damaged)?,
            key: PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(damaged)?,
        })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.certificate)
    }

    pub(super) fn acceptor(&self) -> Result<TlsAcceptor> {
        let mut config = ServerConfig::builder_with_provider(hsx_routes::cryptography())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("ring has TLS 1.3")
            .with_no_client_auth()
            .with_single_cert(vec![self.certificate.clone()], self.key.clone_key())
            .map_err(|why| failed(format!("cannot use {FILE_NAME}: {why}")))?;
        // So every connection proves the certificate anew.
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config).into())
    }
}
