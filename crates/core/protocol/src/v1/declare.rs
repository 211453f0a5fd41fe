//! The macros that turn the protocol's tables into types.

use std::fmt::{self, Debug, Formatter};

/// Keeps [`Command`](super::Command) to this crate's types, so that it can gain items.
pub trait Sealed {}

/// A request's `Debug`, which leaves its token out.
pub(super) fn debug(f: &mut Formatter, name: &str, fields: &[(&str, &dyn Debug)]) -> fmt::Result {
    let mut shown = f.debug_struct(name);
    for &(key, value) in fields {
        shown.field(key, if key == "token" { &"<hidden>" } else { value });
    }
    shown.finish()
}

/// Declares what replies and events hold. A field with `?` is left out when it is `None`; others are
/// null. Reading is lenient, as other executives leave out fields of their own choosing.
macro_rules! objects {
    ($($(#[$attribute:meta])* $name:ident {
        $($(#[$field_attribute:meta])* $field:ident $(?$(@$never:tt)?)?: $type:ty,)*
    })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        #[cfg_attr(not(feature = "construct"), non_exhaustive)]
        $(#[$attribute])*
        pub struct $name {$(
            $(#[$field_attribute])*
            $(#[serde(skip_serializing_if = "Option::is_none" $($never)?)])?
            pub $field: $type,
        )*}
    )*};
}

/// Declares requests: `Name [routes] Access -> Reply { fields }`. Braces after a field set parts of
/// its [`Rule`](super::fields::Rule).
macro_rules! commands {
    ($($(#[doc = $doc:literal])* $(#[doc($hidden:ident)])? $name:ident [$($route:literal),+] $access:ident -> $reply:ty {
        $($(#[$field_attribute:meta])* $field:ident: $type:ty $({ $($part:ident: $setting:expr),* })?,)*
    })*) => {$(
        $(#[doc = $doc])*
        $(#[doc($hidden)])?
        #[derive(Clone, Default, PartialEq, serde::Serialize, schemars::JsonSchema)]
        pub struct $name {$(
            $(#[$field_attribute])*
            #[serde(skip_serializing_if = "crate::v1::Field::is_absent")]
            pub $field: $type,
        )*}

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::v1::declare::debug(f, stringify!($name), &[$((stringify!($field), &self.$field)),*])
            }
        }

        impl $crate::v1::declare::Sealed for $name {}

        impl $crate::v1::Command for $name {
            type Reply = $reply;
            const ABOUT: $crate::v1::About = $crate::v1::About {
                name: stringify!($name),
                doc: concat!($($doc),*),
                routes: &[$($route),+],
                access: $crate::v1::Access::$access,
                fields: &[$($crate::v1::Rule {
                    $($($part: $setting,)*)?
                    ..$crate::v1::Rule::of::<$type>(stringify!($field))
                }),*],
            };

            #[allow(unused_mut, unused_variables, reason = "some commands have no fields")]
            fn read(fields: &$crate::v1::Fields) -> $crate::Result<Self> {
                let mut rules = Self::ABOUT.fields.iter();
                Ok(Self { $($field: fields.next(&mut rules)?,)* })
            }
        }
    )*};
}

/// Groups commands by who answers them: an enum of the requests, and a trait for what serves them all.
macro_rules! group {
    ($(#[$attribute:meta])* $group:ident, $serves:ident: $($command:ident)*) => {
        group!($(#[$attribute])* $group: $($command)*);

        #[doc = concat!("Whatever answers every [`", stringify!($group), "`].")]
        #[doc(hidden)]
        pub trait $serves: $(Serve<$command> +)* {}

        impl<T: $(Serve<$command> +)*> $serves for T {}

        impl $group {
            pub fn put_to(self, server: &mut (impl $serves + ?Sized)) -> Result<Body> {
                match self {
                    $(Self::$command(command) => {
                        Serve::<$command>::serve(server, command).map(|reply| Body::of(&reply))
                    })*
                }
            }
        }
    };
    ($(#[$attribute:meta])* $group:ident: $($command:ident)*) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        #[doc(hidden)]
        pub enum $group { $($command($command),)* }

        impl $group {
            pub(super) const ENTRIES: &[Entry] = &[$(Entry {
                about: $command::ABOUT,
                read: |fields| Ok(Self::$command($command::read(fields)?).into()),
                request_schema: |generator| generator.subschema_for::<$command>(),
                reply_schema: |generator| generator.subschema_for::<<$command as Command>::Reply>(),
            },)*];
        }
    };
}

pub(super) use {commands, group, objects};
