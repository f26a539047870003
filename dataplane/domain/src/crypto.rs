//! Secret values, their hashes, and authenticated encryption.

use std::{fmt, str::FromStr};

use aws_lc_rs::{aead, constant_time, digest, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

/// A value that must not reach a log: it has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// 256 random bits in URL-safe characters, after `prefix`.
    pub fn generate(prefix: &str) -> Self {
        Self(format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// 128 random bits in hexadecimal, for an id that must not be guessed.
pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// A SHA-256 hash, written in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::finish(&digest::digest(&digest::SHA256, bytes.as_ref()))
    }

    /// Hashes each part with its length, so that no two lists collide by where they are cut.
    pub fn of_parts(parts: &[&str]) -> Self {
        let mut context = digest::Context::new(&digest::SHA256);
        for part in parts {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part.as_bytes());
        }
        Self::finish(&context.finish())
    }

    fn finish(digest: &digest::Digest) -> Self {
        Self(digest.as_ref().try_into().expect("SHA-256 has 32 bytes"))
    }

    /// Whether `value` hashes to this, in constant time.
    pub fn matches(&self, value: impl AsRef<[u8]>) -> bool {
        constant_time::verify_slices_are_equal(&self.0, &Self::of(value).0).is_ok()
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// Makes the [`Digest`] of bytes that come in pieces.
pub struct Hasher(digest::Context);

impl Default for Hasher {
    fn default() -> Self {
        Self(digest::Context::new(&digest::SHA256))
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Digest {
        Digest::finish(&self.0.finish())
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

crate::ids::serde_as_text!(Digest);

#[derive(Debug, thiserror::Error)]
#[error("the value was altered, or was sealed with another key")]
pub struct Unsealable;

/// AES-256-GCM-SIV, which stays safe however many random nonces one key sees.
///
/// A value opens only for the `purpose` that it was sealed for, so one kind of token never passes for another.
pub struct Cipher(aead::LessSafeKey);

impl Cipher {
    /// `key` may be text of any length; it must be random.
    pub fn new(key: &Secret) -> Self {
        let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"frontdesk cipher"), key.expose().as_bytes());
        let key = aead::UnboundKey::new(&aead::AES_256_GCM_SIV, derived.as_ref()).expect("the key has 32 bytes");
        Self(aead::LessSafeKey::new(key))
    }

    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; aead::NONCE_LEN] = rand::random();
        let mut sealed = plain.to_vec();
        self.0
            .seal_in_place_append_tag(aead::Nonce::assume_unique_for_key(nonce), aead::Aad::from(purpose), &mut sealed)
            .expect("the value is far below the cipher's 64 GiB limit");
        sealed.extend(nonce);
        sealed
    }

    pub fn open(&self, purpose: &str, sealed: &[u8]) -> Result<Vec<u8>, Unsealable> {
        let (body, nonce) = sealed.split_last_chunk().ok_or(Unsealable)?;
        let mut plain = body.to_vec();
        let nonce = aead::Nonce::assume_unique_for_key(*nonce);
        let length = self.0.open_in_place(nonce, aead::Aad::from(purpose), &mut plain).map_err(|_| Unsealable)?.len();
        plain.truncate(length);
        Ok(plain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_unaltered_with_its_key_and_purpose() {
        let cipher = Cipher::new(&Secret::generate(""));
        let mut sealed = cipher.seal("form", b"hello");
        assert_eq!(cipher.open("form", &sealed).unwrap(), b"hello");
        assert!(cipher.open("source", &sealed).is_err());
        assert!(Cipher::new(&Secret::generate("")).open("form", &sealed).is_err());
        sealed[0] ^= 1;
        assert!(cipher.open("form", &sealed).is_err());
    }

    #[test]
    fn a_secret_does_not_print() {
        assert!(!format!("{:?}", Secret::new("hunter2")).contains("hunter2"));
    }
}
