//! Signing in to a broker, and what it then allows.

use super::Follower;
use super::cluster::Desk;
use crate::support::bench::Bench;
use crate::support::nats::Nats;
use crate::support::repository;

fn signed_in(nats: &Nats, user: &str, password: &str) -> Desk {
    let mut desk = Desk::at(nats);
    desk.variables.extend([
        ("NATS_USER", user.into()),
        ("NATS_PASSWORD", password.into()),
        ("NATS_CA", nats.path("server.pem")),
    ]);
    desk
}

fn registered(nats: &Nats, name: &str, settings: &str) -> Bench {
    Bench::node(nats, name, &settings.replace("$DIR", &nats.path("")))
}

/// The example's own configuration, with TLS and its three users.
fn of_the_example() -> Nats {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let example = std::fs::read_to_string(repository().join("packaging/nats/hsx.conf")).unwrap();
    let passwords = "BENCH_1_PASSWORD: node-secret\nDEVELOPER_PASSWORD: full-secret\nWATCHER_PASSWORD: look-secret\n";
    Nats::with(&[
        ("nats.conf", &format!("{passwords}{example}")),
        ("server.pem", &made.cert.pem()),
        ("server.key", &made.signing_key.serialize_pem()),
        ("node.password", "node-secret\r\n"),
    ])
}

const AS_BENCH_1: &str =
    "nats.user = 'bench-1'\nnats.password_file = '$DIR/node.password'\nnats.ca = '$DIR/server.pem'";

#[test]
fn the_examples_permissions_are_enough_for_a_node_and_a_developer() {
    let nats = of_the_example();
    let (node, desk) =
        (registered(&nats, "bench-1", AS_BENCH_1), signed_in(&nats, "developer", "full-secret"));
    desk.sees("bench-1", "healthy");
    desk.ok("cluster restart exec --node bench-1");
    desk.ok("cluster load --node bench-1 sensor.mvasm");
    assert!(
        desk.ok("dbg --host node:bench-1 -c 'attach 1' -c 'break send' -c continue")
            .contains("Breakpoint 1")
    );
    assert!(
        !(node.log("manager") + &node.text("config") + &node.text("status --json"))
            .contains("node-secret")
    );

    signed_in(&nats, "developer", "guess").fails("cluster", "has refused the credentials");
    let mut untrusting = signed_in(&nats, "developer", "full-secret");
    untrusting.variables.pop();
    untrusting.fails("cluster", "invalid peer certificate");

    let impostor = Bench::with(&format!(
        "name = 'bench-2'\nnats.url = '{}'\n{}",
        nats.url(),
        AS_BENCH_1.replace("$DIR", &nats.path(""))
    ))
    .started();
    impostor.await_status(|it| {
        it["nats"]["problem"]
            .as_str()
            .is_some_and(|it| it.contains("does not let this user use 'hsx.node.bench-2."))
    });
    desk.sees("bench-1", "healthy");
}

#[test]
fn a_watcher_can_look_and_do_nothing_else() {
    let nats = of_the_example();
    let (node, desk) =
        (registered(&nats, "bench-1", AS_BENCH_1), signed_in(&nats, "watcher", "look-secret"));
    desk.sees("bench-1", "healthy");
    let mut following = Follower::of(&mut desk.command("cluster follow"));
    following.sees(&["following its events"]);
    node.ok(&format!("load {}", desk.folder.path("sensor.mvasm").display()));
    following.sees(&["task 1 loaded"]);
    following.sees(&["task 1 task_state"]);
    assert!(desk.ok("cluster logs --node bench-1").contains("exec: started"));
    assert!(desk.ok("shell --host node:bench-1 --observer stack 1").contains("sensor.mvasm"));

    desk.fails(
        "cluster stop --node bench-1",
        "does not let this user use 'hsx.node.bench-1.control'",
    );
    desk.fails(
        "cluster load --node bench-1 sensor.mvasm",
        "does not let this user use 'hsx.node.bench-1.debug.*'",
    );
    desk.fails("shell --host node:bench-1 --observer kill 1", "read-only");
    node.client().remote().unwrap().request(hsxdbg::v1::Pause { pid: 1 }).unwrap();
    desk.fails(
        "dbg --host node:bench-1 --observer -c 'attach 1' -c 'print r1'",
        "cannot evaluate anything",
    );
    assert_eq!(node.client().tasks().unwrap().len(), 1);
}

#[test]
fn a_token_an_nkey_and_a_certificate_each_sign_in() {
    let key = nkeys::KeyPair::new_user();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let files = [
        ("secret", "a-token"),
        ("seed", &key.seed().unwrap()),
        ("own.pem", &made.cert.pem()),
        ("own.key", &made.signing_key.serialize_pem()),
    ];
    let by_nkey = format!("authorization {{ users: [{{ nkey: {} }}] }}", key.public_key());
    let by_certificate =
        "tls { cert_file: own.pem, key_file: own.key, ca_file: own.pem, verify: true }";
    for (server, node, variables) in [
        (
            "authorization { token: a-token }",
            "nats.token_file = '$DIR/secret'",
            &[("NATS_TOKEN", "a-token")][..],
        ),
        (&by_nkey, "nats.nkey_file = '$DIR/seed'", &[("NATS_NKEY", "$DIR/seed")]),
        (
            by_certificate,
            "nats.ca = '$DIR/own.pem'\nnats.certificate = '$DIR/own.pem'\nnats.key = '$DIR/own.key'",
            &[
                ("NATS_CA", "$DIR/own.pem"),
                ("NATS_CERT", "$DIR/own.pem"),
                ("NATS_KEY", "$DIR/own.key"),
            ],
        ),
    ] {
        let nats = Nats::with(&[&files[..], &[("nats.conf", server)]].concat());
        let (_node, mut desk) = (registered(&nats, "a", node), Desk::at(&nats));
        desk.fails("cluster", "broker at");
        desk.variables.extend(
            variables.iter().map(|(name, value)| (*name, value.replace("$DIR", &nats.path("")))),
        );
        desk.sees("a", "healthy");
    }
}

/// An operator, an account and a user, as `nsc` makes them.
#[test]
fn a_creds_file_signs_in() {
    use base64::Engine;
    use serde_json::json;

    let [operator, account, user] =
        [nkeys::KeyPair::new_operator(), nkeys::KeyPair::new_account(), nkeys::KeyPair::new_user()];
    let jwt = |issuer: &nkeys::KeyPair, subject: &nkeys::KeyPair, nats: serde_json::Value| {
        let encode = |bytes: &[u8]| base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes);
        let claims = json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "name": "test", "nats": nats});
        let signed = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims]
            .map(|part| encode(part.to_string().as_bytes()))
            .join(".");
        format!("{signed}.{}", encode(&issuer.sign(signed.as_bytes()).unwrap()))
    };
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true});
    let server = format!(
        "operator: {}\nresolver: MEMORY\nresolver_preload: {{ {}: {} }}",
        jwt(&operator, &operator, json!({"type": "operator", "version": 2})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "version": 2, "limits": limits})),
    );
    let creds = format!(
        "\u{feff}-----BEGIN NATS USER JWT-----\r\n{}\r\n------END NATS USER JWT------\r\n\r\n-----BEGIN USER NKEY SEED-----\r\n{}\r\n------END USER NKEY SEED------\r\n",
        jwt(
            &account,
            &user,
            json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1})
        ),
        user.seed().unwrap(),
    );
    let nats = Nats::with(&[("nats.conf", &server), ("user.creds", &creds)]);
    let (_node, mut desk) =
        (registered(&nats, "a", "nats.credentials = '$DIR/user.creds'"), Desk::at(&nats));
    desk.fails("cluster", "has refused the credentials");
    desk.fails("cluster --creds logger.mvasm", "logger.mvasm: ");
    desk.variables.push(("NATS_CREDS", nats.path("user.creds")));
    desk.sees("a", "healthy");
}

/// Each is refused before anything is dialled.
#[test]
fn a_broker_elsewhere_needs_credentials_and_an_address_holds_none() {
    let bench = Bench::with("\nnats.url = 'nats://192.0.2.1'");
    bench.fails("config", "manager.toml:2: nats://192.0.2.1 is another machine");
    let desk = Desk { folder: crate::harness::Folder::with(&[]), variables: Vec::new() };
    for line in [
        "cluster --nats nats://ann:secret@192.0.2.1",
        "shell --host nats://ann:secret@192.0.2.1/a ps",
    ] {
        let refusal = desk.run(line).stderr;
        assert!(
            refusal.contains("holds no user, password or token") && !refusal.contains("secret"),
            "{refusal}"
        );
    }
}
