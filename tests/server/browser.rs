//! Headless Chromium, driven through WebDriver.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tokio::process::Command;

use super::site::Site;
use crate::support::{Process, http, until, with};

pub const ESCAPE: &str = "\u{e00c}";
pub const LEFT: &str = "\u{e012}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    /// Chromium is tied to it by a pipe, and so ends with it.
    _driver: Process,
    session: String,
    site: String,
    client: reqwest::Client,
}

impl Browser {
    pub async fn start(site: &Site) -> Self {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut programs = std::env::split_paths(&folders).map(|folder| folder.join("chromium"));
        let chromium = programs.find(|path| path.is_file());
        let chromium =
            chromium.expect("chromium and chromedriver must be on PATH; tests/run fetches them");
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", site.path("")).kill_on_drop(true);
        let driver = site.spawn(command);
        let port = until("chromedriver listens", async || {
            let stdout = driver.stdout();
            Some(stdout.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        let session = format!("http://127.0.0.1:{}/session", port.await);

        let mut arguments = vec![
            "--headless",
            "--remote-debugging-pipe",
            "--window-size=1360,960",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        // Chromium will not start as root with its sandbox.
        if site.path("").metadata().unwrap().uid() == 0 {
            arguments.push("--no-sandbox");
        }
        let wanted = json!({
            "goog:chromeOptions": { "binary": chromium, "args": arguments },
            "goog:loggingPrefs": { "browser": "SEVERE" },
        });
        let mut browser = Self { _driver: driver, session, site: site.url.clone(), client: http() };
        let started = browser.must("", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    /// Starts on `path`, signed in as the site's operator.
    pub async fn signed_in(site: &Site, path: &str) -> Self {
        let browser = Self::start(site).await;
        browser.open(path).await;
        browser.sign_in(&site.token).await;
        browser.shows("header", "ana").await;
        browser
    }

    pub async fn sign_in(&self, token: &str) {
        self.fill("[name=token]", token).await;
        self.click("main button").await;
    }

    async fn command(&self, path: &str, body: Value) -> Result<Value, Value> {
        let request = self.client.post(format!("{}{path}", self.session)).json(&body);
        let response = request.send().await.unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().await.unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value) }
    }

    async fn must(&self, path: &str, body: Value) -> Value {
        self.command(path, body)
            .await
            .unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    pub async fn open(&self, path: &str) {
        self.must("/url", json!({ "url": format!("{}{path}", self.site) })).await;
    }

    pub async fn open_file(&self, path: &Path) {
        self.must("/url", json!({ "url": format!("file://{}", path.display()) })).await;
    }

    /// What a script returns.
    pub async fn evaluate(&self, script: &str) -> Value {
        self.must("/execute/sync", json!({ "script": script, "args": [] })).await
    }

    async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.must("/goog/cdp/execute", json!({ "cmd": command, "params": parameters })).await
    }

    pub async fn resize(&self, width: u32) {
        let screen =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
    }

    /// The middle of an element, on the screen.
    pub async fn place_of(&self, selector: &str) -> Value {
        self.shows(selector, "").await;
        let box_of =
            format!("const it = document.querySelector({selector:?}).getBoundingClientRect();");
        self.evaluate(&(box_of + "return {x: it.x + it.width / 2, y: it.y + it.height / 2}")).await
    }

    /// Clicks on whatever is there. A `count` of 2 is the second half of a double click.
    pub async fn click_at(&self, place: &Value, count: u8) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "button": "left", "clickCount": count });
            self.devtools("Input.dispatchMouseEvent", with(event, place.clone())).await;
        }
    }

    /// Tries until it works, since a page may be loading or refreshing itself.
    async fn act(&self, selector: &str, action: &str, body: Value) {
        let attempt = async || {
            let wanted = json!({ "using": "css selector", "value": selector });
            let found = self.command("/element", wanted).await.ok()?;
            let element = found.as_object()?.values().next()?.as_str()?;
            self.command(&format!("/element/{element}/{action}"), body.clone()).await.ok()
        };
        until(&format!("`{selector}` takes a {action}"), attempt).await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    pub async fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({})).await;
        self.act(selector, "value", json!({ "text": text })).await;
    }

    /// Presses keys, wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let strokes: Vec<_> = keys.chars().flat_map(stroke).collect();
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.must("/actions", json!({ "actions": [keyboard] })).await;
    }

    /// The text of each element that matches; none while the page is loading.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return document.readyState != 'complete' ? []
            : [...document.querySelectorAll(arguments[0])].map(element => element.textContent)";
        let texts =
            self.command("/execute/sync", json!({ "script": script, "args": [selector] })).await;
        serde_json::from_value(texts.unwrap_or_default()).unwrap_or_default()
    }

    /// Waits for an element that holds `words`.
    pub async fn shows(&self, selector: &str, words: &str) {
        let there =
            async || self.texts(selector).await.into_iter().find(|text| text.contains(words));
        until(&format!("`{selector}` shows `{words}`"), there).await;
    }

    /// Checks that a printed page cuts nothing off and keeps its tables' headings. With `SCREENSHOTS`
    /// set, also saves it there as a PDF.
    pub async fn inspect_on_a4(&self, name: &str) {
        // 210 mm less the margins, in CSS pixels.
        let paper =
            json!({ "width": 680, "height": 1000, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", paper).await;
        self.devtools("Emulation.setEmulatedMedia", json!({ "media": "print" })).await;
        let faults = self.evaluate(
            "return [...document.querySelectorAll('table, th, td')].filter(it => !it.checkVisibility()
                || it.getBoundingClientRect().right > it.closest('.card').getBoundingClientRect().right
            ).map(it => it.outerHTML)",
        );
        assert_eq!(faults.await, json!([]), "{name}");
        self.devtools("Emulation.clearDeviceMetricsOverride", json!({})).await;
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            let a4 = json!({ "paperWidth": 8.27, "paperHeight": 11.69 });
            let printed = self.devtools("Page.printToPDF", a4).await;
            let pdf = STANDARD.decode(printed["data"].as_str().unwrap()).unwrap();
            std::fs::write(Path::new(&folder).join(format!("{name}.pdf")), pdf).unwrap();
        }
        self.devtools("Emulation.setEmulatedMedia", json!({ "media": "" })).await;
    }

    /// Checks that no script failed, that nothing broke the content security policy, and that a phone
    /// shows every button. With `SCREENSHOTS` set to a folder, also saves the page there for a person
    /// to look at, wide and narrow, light and dark.
    pub async fn inspect(&self, name: &str) {
        let log = self.must("/se/log", json!({ "type": "browser" })).await;
        let faults: Vec<_> =
            log.as_array().unwrap().iter().filter(|it| it["source"] != "network").collect();
        assert!(faults.is_empty(), "{name}: {faults:?}");
        for width in [1360, 375] {
            self.resize(width).await;
            let off_screen = self.evaluate(
                "return [...document.querySelectorAll('button, .button, main')]
                    .filter(it => it.getBoundingClientRect().right > innerWidth).map(it => it.outerHTML)",
            );
            assert_eq!(off_screen.await, json!([]), "{name} at {width}");
            let Some(folder) = std::env::var_os("SCREENSHOTS") else { continue };
            for scheme in ["dark", "light"] {
                let features =
                    json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
                self.devtools("Emulation.setEmulatedMedia", features).await;
                let shot = self.devtools("Page.captureScreenshot", json!({})).await;
                let png = STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
                std::fs::write(
                    Path::new(&folder).join(format!("{name}-{width}-{scheme}.png")),
                    png,
                )
                .unwrap();
            }
        }
        self.devtools("Emulation.clearDeviceMetricsOverride", json!({})).await;
    }
}
