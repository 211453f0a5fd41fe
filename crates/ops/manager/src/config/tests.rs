use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SAMPLE: &str = include_str!("../../../../../tests/samples/manager-1.toml");

fn read(text: &str) -> Result<Config> {
    Flags::default().apply(Some("/bench/m.toml".as_ref()), text, false)
}

#[test]
fn a_file_of_version_1_means_what_it_meant() {
    let config = read(SAMPLE).unwrap();
    assert_eq!((&*config.name, config.executive()), ("bench-1", "127.0.0.1:7998".parse().unwrap()));
    assert_eq!(config.vm.programs, [Path::new("/bench/apps/sensor.hxe")]);
    assert_eq!((config.logging.max_size.0, config.health.timeout.0.as_millis()), (2 << 20, 1500));
    assert_eq!((config.restart.policy, config.restart.limit), (Policy::Always, 8));
    assert_eq!(config.nats.unwrap().password_file.unwrap(), Path::new("/etc/hsx/nats.password"));
}

#[test]
fn the_effective_configuration_reads_back_as_itself() {
    for config in [read(SAMPLE).unwrap(), read("").unwrap()] {
        assert_eq!(read(&config.to_toml().unwrap()).unwrap(), config);
    }
}

#[test]
fn the_example_has_every_key_and_the_true_defaults() {
    assert_eq!(read(EXAMPLE).unwrap(), read("").unwrap());
    let is_setting =
        |line: &&str| line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
    let (mut all, mut defaults, mut is_example) = (String::new(), String::new(), false);
    for line in EXAMPLE.lines() {
        let bare = line.strip_prefix("# ").unwrap_or(line);
        if is_setting(&bare) || bare.starts_with('[') {
            all += &format!("{bare}\n");
            defaults.extend((!is_example).then(|| format!("{bare}\n")));
        } else if !all.contains("[nats]") {
            is_example = line.contains("For example:") || line.contains("All are examples");
        }
    }
    assert_eq!(read(&defaults).unwrap(), read("").unwrap());
    assert!(!serde_json::to_string(&read(&all).unwrap()).unwrap().contains("null"));
}

#[test]
fn a_mistake_is_told_with_its_line() {
    for (text, complaint) in [
        ("\n[vm]\nprot = 1", "3: unknown field `prot`"),
        ("[exec]\n\nport = 70000", "3: 70000 is not a port"),
        ("[vm]\nport = 5\n[exec]\nport = 5", "4: the VM and the executive cannot both"),
        ("\nhost = '10.0.0.1'", "2: '10.0.0.1' is not a loopback address"),
        ("[health]\ninterval = 'soon'", "2: expected a time"),
        ("[health]\ntimeout = 0", "2: expected a time"),
        ("[logging]\nmax_size = '3 parsecs'", "2: expected a size"),
        ("[restart]\npolicy = 'alwys'", "2: there is no policy 'alwys'; did you mean 'always'?"),
        ("[restart]\n\nfirst_delay = '1h'", "3: first_delay is longer"),
        ("\n\n[nats]\nuser = 'a'", "3: [nats] needs a url"),
        ("[nats]\nurl = 'nats://a:secret@b'", "2: a url holds no password"),
        ("name = 'a.b'", "1: 'a.b' is no node's name"),
        ("novelty = 1\nversion = 2", "2: this hsx reads only version 1"),
    ] {
        let error = read(text).unwrap_err().message;
        assert!(error.starts_with(&format!("/bench/m.toml:{complaint}")), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_a_line(at in 0..SAMPLE.len(), lost in 0..20usize, put in "\\PC{0,4}") {
        let text = format!("{}{put}{}", &SAMPLE[..at], &SAMPLE[(at + lost).min(SAMPLE.len())..]);
        match read(&text) {
            Ok(config) => prop_assert!(config.to_toml().is_ok()),
            Err(why) => prop_assert!(why.message.split(':').nth(1).unwrap().parse::<usize>().unwrap() <= text.lines().count() + 1),
        }
    }
}
