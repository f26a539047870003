//! The parts that the console and the pages behind links share.
//!
//! A page reads as a [`Viewer`], and a form arrives as [`Posted`]. What can't be shown is a [`Problem`].

mod approval;
pub mod chat;
mod draft;
mod names;
pub mod once;
mod posted;
mod problem;
mod typed;
mod viewer;
pub mod words;

pub use approval::ApprovalFacts;
pub use draft::discard_drafts_of;
pub use names::Names;
pub use posted::Posted;
pub use problem::{Problem, with_a_way_on};
pub use typed::Typed;
pub use viewer::{Admin, Viewer};
