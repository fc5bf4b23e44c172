//! Secrets and signatures that follow the Standard Webhooks specification.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The key as a receiver's library expects it.
pub fn secret(key: &[u8]) -> String {
    format!("whsec_{}", STANDARD.encode(key))
}

/// The value of the `webhook-signature` header.
pub fn sign(key: &[u8], id: &str, timestamp: i64, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{timestamp}.").as_bytes());
    mac.update(body.as_bytes());
    format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signature_covers_the_id_the_time_and_the_body() {
        // From `printf %s 'evt_9.1800000000.{"a":1}' | openssl sha256 -hmac key -binary | base64`.
        let expected = "v1,VSgK2JdXz+EfzJ40hvNdbGfwADp3nEAdtJ4CDaCkEC0=";
        assert_eq!(super::sign(b"key", "evt_9", 1_800_000_000, r#"{"a":1}"#), expected);
    }
}
