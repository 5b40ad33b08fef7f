// The two ways in: anywidget's `render`, and the standalone page.
import { decode } from "./decode.js";
import { mount } from "./viewer.js";

export default {
  render({ model, el }) {
    const { buffer, byteOffset, byteLength } = model.get("_data");
    // The copy starts at offset zero, which typed arrays need for their alignment.
    const data = buffer.slice(byteOffset, byteOffset + byteLength);
    return mount(el, decode(model.get("_header"), data), "widget");
  },
};

const page = document.getElementById("condyle-page");
if (page) {
  const text = atob(document.getElementById("condyle-data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const header = document.getElementById("condyle-header").textContent;
  mount(page, decode(header, bytes.buffer), page.dataset.place);
}
