const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
followTheme();
system.addEventListener("change", followTheme);
new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-theme"] });

const domNode = document.getElementById("swagger");
const nothing = () => null;
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.description,
  deepLinking: true,
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  // Its default sends the description to a service on the internet.
  validatorUrl: null,
  // The page has its own heading, and there is only one server.
  plugins: [() => ({ components: { InfoContainer: nothing, ServersContainer: nothing } })],
});
