const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
followTheme();
system.addEventListener("change", followTheme);
new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-theme"] });

const domNode = document.getElementById("swagger");
// A newcomer sends events first, and then reads errors.
const rank = (tag) => ({ Events: 0, Errors: 1 })[tag] ?? 2;
const nothing = () => null;
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.description,
  deepLinking: true,
  defaultModelsExpandDepth: -1,
  tagsSorter: (one, other) => rank(one) - rank(other) || one.localeCompare(other),
  syntaxHighlight: false,
  // Its default sends the description to a service on the internet.
  validatorUrl: null,
  plugins: [
    ({ React }) => ({
      components: {
        // The page has its own heading, and there is only one server.
        InfoContainer: nothing,
        ServersContainer: nothing,
        // Its own is a link inside a button, which a screen reader cannot tell apart.
        DeepLink: ({ text }) => React.createElement("span", null, text),
      },
    }),
  ],
});
