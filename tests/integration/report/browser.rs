//! Headless Chromium, driven over a pipe with its DevTools protocol.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
/// The sandbox cannot start as root, as in a container. No name resolves, so the browser stays off the network.
const FLAGS: [&str; 7] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,900",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    /// The console's messages, exceptions, dialogs and requests beyond the page itself.
    pub incidents: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Without `chromium` on the path the test is skipped, or fails if `CI` is set.
    pub fn start() -> Option<Self> {
        if !cfg!(unix) || Command::new("chromium").arg("--version").output().is_err() {
            crate::support::skip("chromium on the path");
            return None;
        }
        let profile = TempDir::new().unwrap();
        // Chromium reads calls from descriptor 3 and answers on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (answers, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            answers
                .split(0)
                .map_while(|text| serde_json::from_slice(&text.ok()?).ok())
                .try_for_each(|one| sender.send(one))
        });

        let mut browser =
            Self { process, messages, session: json!(""), calls: 0, incidents: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.calls += 1;
        let call = json!({"id": self.calls, "sessionId": self.session, "method": method, "params": params});
        self.process.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes())
    }

    fn wait_for(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("chromium answers");
            let is_incident = match message["method"].as_str().unwrap_or_default() {
                "Log.entryAdded" | "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => true,
                "Page.javascriptDialogOpening" => panic!("a user's text ran as a script: {message}"),
                "Network.requestWillBeSent" => {
                    let params = &message["params"];
                    params["type"] != "Document" && params["request"]["url"] != "data:,"
                }
                _ => false,
            };
            if is_incident {
                self.incidents.push(message);
            } else if is_awaited(&message) {
                return message;
            }
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).unwrap();
        let id = self.calls;
        let mut answer = self.wait_for(|message| message["id"] == id);
        assert!(answer["error"].is_null() && answer["result"]["exceptionDetails"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    pub fn open(&mut self, page: &Path) {
        self.send("Page.navigate", json!({"url": format!("file://{}", page.display())})).unwrap();
        self.wait_for(|message| message["params"]["frame"]["url"].as_str().is_some_and(|url| url.starts_with("file:")));
        self.wait_for(|message| message["method"] == "Page.loadEventFired");
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    /// The text of each element that matches and is not hidden.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let visible =
            format!("[...document.querySelectorAll({})].filter((one) => one.checkVisibility())", json!(selector));
        serde_json::from_value(self.evaluate(&format!("{visible}.map((one) => one.textContent)"))).unwrap()
    }

    /// Clicks with the mouse on the first element that matches and shows `text`.
    pub fn click(&mut self, selector: &str, text: &str) {
        let centre = self.evaluate(&format!(
            "{{ const shows = (one) => one.checkVisibility() && one.textContent.includes({});
                const target = [...document.querySelectorAll({})].find(shows);
                target.scrollIntoView({{ block: 'center' }});
                const box = target.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(text),
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": centre[0], "y": centre[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str, code: u8) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn set_width(&mut self, width: u32) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn reload(&mut self) {
        self.send("Page.reload", json!({})).unwrap();
        self.wait_for(|message| message["method"] == "Page.loadEventFired");
    }

    pub fn back(&mut self) {
        self.evaluate("new Promise((done) => { addEventListener('popstate', () => done()); history.back() })");
    }

    /// The text of the file that this button offers.
    pub fn download(&mut self, button: &str) -> String {
        self.evaluate(
            "URL.createObjectURL = (blob) => { window.offered = blob }; HTMLAnchorElement.prototype.click = () => {}",
        );
        self.click(button, "");
        serde_json::from_value(self.evaluate("offered.text()")).unwrap()
    }

    /// Types over what the search box holds.
    pub fn search(&mut self, text: &str) {
        self.click("input[type=search]", "");
        self.evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = json!("");
        if self.send("Browser.close", json!({})).is_ok() {
            while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
