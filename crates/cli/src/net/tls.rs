//! Certificates, and the TLS handshake.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
    StreamOwned,
};

use super::options::ConnectOptions;
use super::socket::Socket;
use crate::ui::usage::usage;

/// A port without TLS may never answer a handshake, and that mistake should not cost a minute.
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);

pub struct Tls {
    config: Arc<ClientConfig>,
    name: Option<ServerName<'static>>,
}

impl Tls {
    pub fn new(options: &ConnectOptions, insecure: bool) -> Result<Self> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum algorithms, but it cross-builds"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.with_root_certificates(roots(options.cacert.as_deref())?);
        let mut config = match (&options.cert, &options.private_key) {
            (Some(cert), Some(key)) => {
                let private_key = (PrivateKeyDer::from_pem_slice(&read(key)?).ok())
                    .with_context(|| format!("{} has no unencrypted PEM key", key.display()))?;
                (builder.with_client_auth_cert(certificates(cert)?, private_key)).with_context(
                    || format!("cannot use {} with {}", key.display(), cert.display()),
                )?
            }
            _ => builder.with_no_client_auth(),
        };
        if insecure {
            (config.dangerous()).set_certificate_verifier(Arc::new(AnyCertificate(algorithms)));
        }
        let name = options.sni.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            config: Arc::new(config),
            name: name.map_err(|_| usage("the name for SNI must be a host name, with no port"))?,
        })
    }

    pub fn handshake(
        &self,
        host: &str,
        mut tcp: socket2::Socket,
        wait: Duration,
    ) -> io::Result<Socket> {
        let name = match &self.name {
            Some(name) => name.clone(),
            None => ServerName::try_from(host.to_owned()).map_err(io::Error::other)?,
        };
        let mut tls = ClientConnection::new(self.config.clone(), name).map_err(io::Error::other)?;
        tcp.set_read_timeout(Some(wait.min(LONGEST_HANDSHAKE)))?;
        while tls.is_handshaking() {
            tls.complete_io(&mut tcp)?;
        }
        Ok(Socket::Tls(Box::new(StreamOwned::new(tls, tcp))))
    }
}

fn roots(file: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let Some(file) = file else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(roots);
    };
    for certificate in certificates(file)? {
        (roots.add(certificate)).with_context(|| format!("cannot use {}", file.display()))?;
    }
    Ok(roots)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(file)?).collect();
    let found = found.with_context(|| format!("cannot use {}", file.display()))?;
    let name = file.display();
    ensure!(!found.is_empty(), "{name} has no PEM certificate");
    Ok(found)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes());
    Ok(text.unwrap_or(&bytes).to_vec())
}

/// For `--insecure`.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _certificate: &CertificateDer,
        _intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
